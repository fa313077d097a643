#pragma once

#include <string>
#include <vector>

#include "messages/job.pb.h"

namespace troupe {

/// What a graph's loss asks of the data.
struct LossNeeds {
  explicit LossNeeds(const pb::Graph& graph);

  pb::Input::LabelKind label_kind = pb::Input::CLASS;
  /// Whether it tells more classes apart than yes and no.
  bool has_classes = false;
  /// The inputs whose ids it draws negatives from, by their counts to this power.
  std::vector<std::string> drawn_from;
  float power = 0;
  /// If it ranks triples: the inputs of head, relation and tail.
  std::vector<std::string> triple;
};

/// Where a triple stands in Dictionary.triples. Saved models hold these: never change it.
uint64_t hash_of_triple(uint64_t head, uint64_t relation, uint64_t tail);

}  // namespace troupe
