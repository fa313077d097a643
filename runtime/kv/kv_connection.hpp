#pragma once

#include <variant>

#include "runtime/kv/kv_messages.hpp"
#include "runtime/net/link.hpp"

namespace troupe {

/// A client's connection to one key-value server. If the store is durable, requests outlive a
/// broken link: those that have not been answered are sent again, in order, after `reconnect`.
/// Thread-safe.
class KvConnection : public std::enable_shared_from_this<KvConnection> {
 public:
  using Request = std::variant<KvPullRequest, KvPushRequest>;

  /// `client` is this client's unique number if the store is durable. Without it, no request is
  /// ever sent again.
  KvConnection(std::shared_ptr<Link> link, std::optional<uint64_t> client)
      : link_(std::move(link)), client_(client) {}

  /// Sends a request. In a durable store a push is given this client's number and the next sequence
  /// number, unless it already names a client.
  void call(Request request, Link::Handler on_reply);

  /// Returns why the link broke, while the connection is waiting for `reconnect`.
  std::optional<Hangup> breakage() const;
  void reconnect(std::shared_ptr<Link> link);
  /// Fails every request that has not been answered. From then on, no request is sent again.
  void give_up(const Hangup& hangup);

 private:
  struct Open {
    Request request;
    Link::Handler on_reply;
  };

  void send(uint64_t number, const Request& request);
  void answered(uint64_t number, uint64_t round, const Arrival& arrival);

  /// The mutex is recursive because a link that has ended calls the handler at once, on the
  /// caller's thread.
  mutable std::recursive_mutex mutex_;
  std::shared_ptr<Link> link_;
  std::optional<uint64_t> client_;
  std::optional<Hangup> breakage_;
  /// Counts how often the link has broken, so that a late answer from an old link can be ignored.
  uint64_t round_ = 0;
  uint64_t requests_ = 0;
  uint64_t pushes_ = 0;
  std::map<uint64_t, Open> open_;
};

}  // namespace troupe
