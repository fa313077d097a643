#pragma once

#include "messages/cache.pb.h"
#include "runtime/clients/wait_limit.hpp"
#include "runtime/net/link.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {

/// A client's connections to cache nodes. A node that is down is dialled again at most once a
/// second, and reads and writes do not wait for that. Thread-safe.
class CacheConnections {
 public:
  /// Connects to every node, and returns once each has answered or failed.
  CacheConnections(std::vector<std::string> addresses, const Security& security,
                   std::function<void()> check);

  size_t size() const { return connections_.size(); }
  size_t node_for(std::string_view key) const;
  const std::string& address(size_t node) const { return connections_[node].address; }
  /// Returns the link to a node, or null while the node is down. With `wait`, it dials a node that
  /// is down and waits for the answer. Without it, a node that has not answered yet counts as down.
  std::shared_ptr<Link> link(size_t node, bool wait = false);
  /// Waits for a reply. Throws if `reply` is empty, which means that its node is down, or if the
  /// reply does not arrive in time.
  template <class Reply>
  Reply await(std::future<Reply> reply) {
    if (!reply.valid()) throw Error("it is down");
    if (!wait_limit_.until([&](auto pause) { return transport_.await(reply, pause); }))
      throw Error("it gives no answer");
    return reply.get();
  }

 private:
  struct NodeConnection {
    std::string address;
    std::shared_ptr<Link> link = {};
    /// The reply to the first request on `link`. The future is valid until that reply has been
    /// taken.
    std::future<pb::CacheContent> greeting = {};
    Time dialled = {};
    bool is_up = true;
  };

  void dial(NodeConnection& node);

  WaitLimit wait_limit_;
  SteadyClock clock_;
  TcpTransport transport_;
  std::mutex mutex_;
  std::vector<NodeConnection> connections_;
  std::vector<uint64_t> ids_;
};

}  // namespace troupe
