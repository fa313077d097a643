#pragma once

#include "messages/cache.pb.h"
#include "runtime/clients/wait_limit.hpp"
#include "runtime/net/link.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {

/// A client's connections to cache nodes. One that is down is dialled again once a second, and no
/// call waits for that. Thread-safe.
class CacheConnections {
 public:
  /// Returns once each node has answered or failed.
  CacheConnections(std::vector<std::string> addresses, const Security& security,
                   std::function<void()> check);

  size_t size() const { return connections_.size(); }
  size_t node_for(std::string_view key) const;
  const std::string& address(size_t node) const { return connections_[node].address; }
  /// Null while the node is down. Unless it is `patient`, that includes one that is just back.
  std::shared_ptr<Link> link(size_t node, bool patient = false);
  /// Throws if there is none, or it does not come.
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
    /// Valid until the node has answered on this link.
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
