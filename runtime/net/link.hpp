#pragma once

#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "messages/cluster.pb.h"
#include "runtime/base/error.hpp"
#include "runtime/net/transport.hpp"

namespace troupe {

using WireMessage = google::protobuf::MessageLite;

/// A request failed because its connection ended, and not because the peer refused it.
struct LinkError : Error {
  explicit LinkError(const Hangup& hangup)
      : Error("{}", hangup.reason), permanent(hangup.permanent) {}
  bool permanent;
};

/// What came over a link. The views live as long as the call that is given them.
struct Arrival {
  /// 0 if no reply is wanted.
  uint64_t call = 0;
  std::string_view type;
  std::string_view body;
  /// In place of a reply.
  std::optional<Refusal> refusal;
  std::optional<Hangup> hangup;

  /// Throws the refusal, the hangup as a LinkError, or an Error if the body is not such a message.
  void parse(WireMessage& message) const;
};

/// Protobuf requests, replies and notices, both ways over a connection. Every request gets its
/// reply, a refusal, or the hangup. Handlers run on the transport's thread. Thread-safe.
class Link final : public Receiver {
 public:
  using Handler = std::function<void(const Arrival&)>;

  explicit Link(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}
  /// `handle` gets the peer's requests and notices, and the hangup before any request fails of it.
  static void start(const std::shared_ptr<Link>& link, Handler handle);
  /// A link that only asks.
  static std::shared_ptr<Link> dial(Transport& transport, const Address& address);

  void call(const WireMessage& request, Handler on_reply);
  template <class Reply>
  std::future<Reply> ask(const WireMessage& request);
  void tell(const WireMessage& notice) { send(pb::Envelope::NOTICE, 0, notice); }
  void reply(uint64_t call, const WireMessage& reply);
  void refuse(uint64_t call, const Refusal& refusal);

  Connection& connection() const { return *connection_; }
  bool has_ended() const;

  void receive(std::string_view frame) override;
  void closed(const Hangup& hangup) override;

 private:
  /// Returns false if the message is too long to send.
  bool send(pb::Envelope::Kind kind, uint64_t call, const WireMessage& message);
  Handler take_handler(uint64_t call);

  std::shared_ptr<Connection> connection_;
  Handler handle_;
  mutable std::mutex mutex_;
  uint64_t last_call_ = 0;
  std::map<uint64_t, Handler> pending_;
  std::optional<Hangup> hangup_;
};

template <class Reply>
std::future<Reply> Link::ask(const WireMessage& request) {
  auto promise = std::make_shared<std::promise<Reply>>();
  auto future = promise->get_future();
  call(request, [promise](const Arrival& arrival) {
    try {
      Reply reply;
      arrival.parse(reply);
      promise->set_value(std::move(reply));
    } catch (const Error&) {
      promise->set_exception(std::current_exception());
    }
  });
  return future;
}

}  // namespace troupe
