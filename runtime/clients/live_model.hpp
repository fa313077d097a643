#pragma once

#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/clients/cluster_options.hpp"

namespace troupe {

/// Scores records with the weights that a cluster's shards hold now: those of its running job, or
/// else of its last. It changes nothing there. Not thread-safe.
class LiveModel {
 public:
  explicit LiveModel(const ClusterOptions& options);
  LiveModel(const LiveModel&) = delete;
  LiveModel& operator=(const LiveModel&) = delete;
  ~LiveModel();

  /// What `troupe predict` would print for a file of this text, with no pipe command. Throws an
  /// Error for a bad row, and while the shards hold no model.
  std::string predict(const std::string& text);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
