#pragma once

#include <string>
#include <vector>

#include "runtime/nn/network.hpp"

namespace troupe {

/// Formats the values that --fetch names: the output of a layer, `prediction`, or the batch's
/// `loss`, `accuracy` or `auc`.
class Fetch {
 public:
  using Names = google::protobuf::RepeatedPtrField<std::string>;

  /// Throws a UsageError if a name is neither a built-in value nor a layer that can be fetched.
  /// Embedding layers cannot be.
  Fetch(const Names& names, uint32_t every, const pb::Graph& graph);

  bool is_due(uint32_t batch) const { return !names_.empty() && batch % every_ == 0; }
  /// Returns the values as one line of text. Call it straight after the forward pass.
  std::string describe(const Network& network, const Outcome& outcome,
                       const pb::Tally& tally) const;

 private:
  std::vector<std::string> names_;
  uint32_t every_;
};

}  // namespace troupe
