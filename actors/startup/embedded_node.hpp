#pragma once

#include <chrono>
#include <memory>

#include "actors/node/node_config.hpp"
#include "runtime/base/error.hpp"

namespace troupe {

/// `troupe node` inside your own program, on threads of its own. Destroying it leaves the cluster.
class EmbeddedNode {
 public:
  /// Returns once it listens. Throws an Error if it cannot, or if the master's name is not known.
  explicit EmbeddedNode(const NodeConfig& config);
  EmbeddedNode(const EmbeddedNode&) = delete;
  EmbeddedNode& operator=(const EmbeddedNode&) = delete;
  ~EmbeddedNode();

  /// HOST:PORT.
  std::string address() const;
  /// Returns whether the cluster has been stopped. Throws if the master has refused this node, or
  /// its supervisor has given up.
  bool wait_for(std::chrono::milliseconds time);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
