#pragma once

// This folder starts a node and its supervision tree. RunningNode is a node on the real network,
// and LoneNode is one that has all roles and no network. EmbeddedNode and KvServer are the public
// forms of RunningNode.
//
// Each of these classes owns its actor system, and has ordinary blocking methods, so its callers
// need no actors. Destroying one waits until its actors have ended.

#include <chrono>

#include "actors/node/node_settings.hpp"
#include "runtime/host/host.hpp"
#include "runtime/kv/ip_config.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {

struct NodeOptions {
  /// The node fills in its id, address, host name and pid when it starts.
  NodeSettings settings;
  /// The address to listen on. The default is a free port on the interface that leads to the
  /// master, or on loopback for the master itself.
  std::optional<Address> listen;
  /// The address at which other nodes reach this one. Port 0 stands for the port that it listens
  /// on.
  std::optional<Address> advertise;
  Security security;
  std::chrono::seconds peer_timeout = TcpTransport::kDefaultPeerTimeout;

  /// Sets the options so that the node is server `rank` of an ip_config.txt. Server 0 is also the
  /// master.
  void serve_as(const IpConfig& config, uint32_t rank);
};

/// A node on the real network, which runs on its own threads. Destroying it makes the node leave
/// the cluster.
class RunningNode {
 public:
  /// Starts the node, and throws if it cannot listen. While the master's host name cannot be
  /// resolved, it waits and keeps calling `check`, which may throw to end the wait.
  RunningNode(const Host& host, NodeOptions options, const std::function<void()>& check);
  RunningNode(const RunningNode&) = delete;
  RunningNode& operator=(const RunningNode&) = delete;
  ~RunningNode();

  /// Returns the address on which the node listens.
  const Address& address() const;
  /// Returns the address at which the node tells others to reach it.
  const std::string& advertised() const;
  /// Waits up to `time` for the cluster to be stopped, and returns whether it has been. Throws if
  /// the master has refused the node, or the node's supervisor has given up.
  bool wait_for(std::chrono::milliseconds time);
  /// Asks the master to take a checkpoint of its job, and waits up to `time`. Returns whether a
  /// checkpoint was taken.
  bool checkpoint(std::chrono::seconds time);
  /// Returns the cluster's status, and throws if the master does not answer. Thread-safe.
  pb::ClusterStatus health() const;
  /// Throws if this node's own roles do not answer. Thread-safe.
  void require_alive() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
