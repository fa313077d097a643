#pragma once

#include <string>
#include <vector>

#include "messages/job.pb.h"

namespace troupe {

/// What a graph's loss function needs from the data.
struct LossNeeds {
  explicit LossNeeds(const pb::Graph& graph);

  pb::Input::LabelKind label_kind = pb::Input::CLASS;
  /// Whether the loss chooses among a list of classes, instead of between yes and no.
  bool has_classes = false;
  /// The inputs from whose ids the loss draws negative samples.
  std::vector<std::string> drawn_from;
  /// An id is drawn as a negative in proportion to its count raised to this power.
  float power = 0;
  /// The inputs for the head, the relation and the tail if the loss ranks triples, and otherwise
  /// empty.
  std::vector<std::string> triple;
  /// Whether the loss ranks items for a user, and whether it learns from every position of the
  /// history.
  bool ranks_items = false;
  bool every_position = false;
  /// How many of a history's newest items the graph reads, or 0 if it reads them all.
  uint32_t history_length = 0;
};

/// Returns the hash that represents a triple in Dictionary.triples. Saved models store these
/// hashes, so this function must never change.
uint64_t hash_of_triple(uint64_t head, uint64_t relation, uint64_t tail);

}  // namespace troupe
