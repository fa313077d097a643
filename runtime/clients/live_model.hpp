#pragma once

#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/clients/cluster_options.hpp"

namespace troupe {

/// Scores records with the weights that a cluster's shards hold now, which are those of the running
/// job, or else of the last one. It changes nothing on the cluster. Not thread-safe.
class LiveModel {
 public:
  explicit LiveModel(const ClusterOptions& options);
  LiveModel(const LiveModel&) = delete;
  LiveModel& operator=(const LiveModel&) = delete;
  ~LiveModel();

  /// Returns what `troupe predict` would print for a file that contains `text`. No pipe command is
  /// run. Throws an Error for a bad row, and while the shards hold no model.
  std::string predict(const std::string& text);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
