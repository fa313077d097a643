#pragma once

#include <chrono>

#include "actors/node/node_settings.hpp"
#include "runtime/host/host.hpp"
#include "runtime/kv/ip_config.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {

struct NodeOptions {
  /// Its id, address, host name and pid are filled in as it starts.
  NodeSettings settings;
  /// By default a free port: on the interface that leads to the master, or on loopback.
  std::optional<Address> listen;
  /// Port 0 stands for the one that it listens on.
  std::optional<Address> advertise;
  Security security;
  std::chrono::seconds peer_timeout = TcpTransport::kDefaultPeerTimeout;

  /// Makes it the file's server `rank`. Server 0 also hosts the master.
  void serve_as(const IpConfig& config, uint32_t rank);
};

/// A node on the real network, with threads of its own. Destroying it leaves the cluster.
class RunningNode {
 public:
  /// Throws if it cannot listen. While the master's name is not known it waits and calls `check`,
  /// which may throw.
  RunningNode(const Host& host, NodeOptions options, const std::function<void()>& check);
  RunningNode(const RunningNode&) = delete;
  RunningNode& operator=(const RunningNode&) = delete;
  ~RunningNode();

  /// Where it listens.
  const Address& address() const;
  /// Where it tells others to reach it.
  const std::string& advertised() const;
  /// Returns whether the cluster has been stopped. Throws if the master has refused the node.
  bool wait_for(std::chrono::milliseconds time);
  /// Has the master take a checkpoint of its job, and waits up to `time`. Returns whether it did.
  bool checkpoint(std::chrono::seconds time);
  /// These two are thread-safe, and throw if the master, or this node's own roles, do not answer.
  pb::ClusterStatus health() const;
  void require_alive() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
