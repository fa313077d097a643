#pragma once

// This file has warnings for jobs that run to the end and yet give a useless model. Each function
// returns its warning, or nothing if all is well.

#include <map>
#include <optional>
#include <string>

#include "messages/wire.pb.h"
#include "runtime/data/records/schema.hpp"

namespace troupe {

/// Detects input that is sorted by label, from which a model learns mostly the last class.
class LabelOrder {
 public:
  /// Whether a batch has only one label, and is large enough for that to mean something.
  static bool is_unmixed(const pb::Tally& tally);

  void add(const pb::Finished& finished);
  /// `has_header` says whether the files start with a header line, which must stay where it is.
  std::optional<std::string> advice(bool has_header) const;

 private:
  uint64_t records_ = 0;
  uint64_t batches_ = 0;
  std::map<uint32_t, uint64_t> records_of_label_;
  /// For each label, the number of records in batches that had only that label.
  std::map<uint32_t, uint64_t> unmixed_;
};

/// Warns of a loss that is far worse than guessing would give.
std::optional<std::string> advice_on_loss(const pb::Job& job, double loss);

/// Warns if a batch has the same id in two slots, and the model cannot tell the two apart.
std::optional<std::string> advice_on_shared_ids(const pb::Graph& graph, const Schema& schema,
                                                const pb::Batch& batch);

/// Warns if running text gave few pairs of words.
std::optional<std::string> advice_on_pairs(uint64_t words, uint64_t pairs);

/// Warns if the third column of ranking rows looks like a label instead of a text.
std::optional<std::string> advice_on_negatives(const pb::Input& input, const pb::Batch& batch);

}  // namespace troupe
