#pragma once

#include <variant>

#include "messages/kv.pb.h"
#include "runtime/net/link.hpp"

namespace troupe {

/// A client's requests to one server. If the store is durable they outlive a connection: those that
/// have no answer are sent again, in order, when the line is mended. Thread-safe.
class KvConnection : public std::enable_shared_from_this<KvConnection> {
 public:
  using Request = std::variant<pb::KvPull, pb::KvPush>;

  /// `client` is set if the store is durable, and is this client's own number.
  KvConnection(std::shared_ptr<Link> link, std::optional<uint64_t> client)
      : link_(std::move(link)), client_(client) {}

  /// A push that names a client keeps its own sequence.
  void call(Request request, Link::Handler on_reply);

  /// Why, if it is broken.
  std::optional<Hangup> breakage() const;
  void reconnect(std::shared_ptr<Link> link);
  /// Fails what has no answer. Nothing is sent again from now on.
  void give_up(const Hangup& hangup);

 private:
  struct Open {
    Request request;
    Link::Handler on_reply;
  };

  void send(uint64_t number, const Request& request);
  void answered(uint64_t number, uint64_t round, const Arrival& arrival);

  /// A link that has ended answers at once, on the caller's thread.
  mutable std::recursive_mutex mutex_;
  std::shared_ptr<Link> link_;
  std::optional<uint64_t> client_;
  std::optional<Hangup> breakage_;
  /// Counts the breaks, so that late answers are known.
  uint64_t round_ = 0;
  uint64_t requests_ = 0;
  uint64_t pushes_ = 0;
  std::map<uint64_t, Open> open_;
};

}  // namespace troupe
