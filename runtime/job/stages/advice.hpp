#pragma once

// Warnings about jobs that run to the end and yet give a useless model.

#include <map>
#include <optional>
#include <string>

#include "messages/wire.pb.h"
#include "runtime/data/records/schema.hpp"

namespace troupe {

/// Notices when the classes come one after another, so that a model learns only the last.
class LabelOrder {
 public:
  void add(const pb::Tally& tally);
  std::optional<std::string> advice() const;

 private:
  uint64_t records_ = 0;
  /// Records in batches that held one label only, by that label.
  std::map<uint32_t, uint64_t> unmixed_;
};

/// For a loss far worse than guessing gives.
std::optional<std::string> advice_on_loss(const pb::Job& job, double loss);

/// For a batch with one id in two slots, where the model cannot tell those apart.
std::optional<std::string> advice_on_shared_ids(const pb::Graph& graph, const Schema& schema,
                                                const pb::Batch& batch);

/// For running text that gave few pairs of words.
std::optional<std::string> advice_on_pairs(uint64_t words, uint64_t pairs);

/// For ranking rows whose third column is a label.
std::optional<std::string> advice_on_negatives(const pb::Input& input, const pb::Batch& batch);

}  // namespace troupe
