#pragma once

#include <chrono>
#include <memory>

#include "actors/node/node_config.hpp"
#include "runtime/base/error.hpp"

namespace troupe {

/// Runs `troupe node` inside your own program, on its own threads. Destroying it makes the node
/// leave the cluster.
class EmbeddedNode {
 public:
  /// Starts the node, and returns once it is listening. Throws an Error if it cannot listen, or if
  /// the master's host name cannot be resolved.
  explicit EmbeddedNode(const NodeConfig& config);
  EmbeddedNode(const EmbeddedNode&) = delete;
  EmbeddedNode& operator=(const EmbeddedNode&) = delete;
  ~EmbeddedNode();

  /// Returns the HOST:PORT on which the node listens.
  std::string address() const;
  /// Waits up to `time` for the cluster to be stopped, and returns whether it has been. Throws if
  /// the master has refused this node, or the node's supervisor has given up.
  bool wait_for(std::chrono::milliseconds time);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
