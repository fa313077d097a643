#pragma once

#include <string>
#include <vector>

#include "runtime/nn/network.hpp"

namespace troupe {

/// Puts the values that --fetch names into words: layers' outputs, `prediction`, or the batch's
/// `loss`, `accuracy` and `auc`.
class Fetch {
 public:
  using Names = google::protobuf::RepeatedPtrField<std::string>;

  /// Throws a UsageError for a name that is none of those.
  Fetch(const Names& names, uint32_t every, const pb::Graph& graph);

  bool is_due(uint32_t batch) const { return !names_.empty() && batch % every_ == 0; }
  /// Call it straight after the forward pass.
  std::string describe(const Network& network, const Outcome& outcome,
                       const pb::Tally& tally) const;

 private:
  std::vector<std::string> names_;
  uint32_t every_;
};

}  // namespace troupe
