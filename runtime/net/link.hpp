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

/// The error for a request that failed because its connection ended, and not because the peer
/// refused it.
struct LinkError : Error {
  explicit LinkError(const Hangup& hangup)
      : Error("{}", hangup.reason), permanent(hangup.permanent) {}
  bool permanent;
};

/// What has arrived on a link: a message, a refusal, or the end of the connection. The views are
/// valid only while the handler that gets them runs.
struct Arrival {
  /// The number to pass to `Link::reply` or `Link::refuse`. It is 0 if no reply is wanted.
  uint64_t call = 0;
  std::string_view type;
  std::string_view body;
  Payload payload;
  /// If the request failed, one of `refusal` and `hangup` is set, and there is no body.
  std::optional<Refusal> refusal;
  std::optional<Hangup> hangup;

  /// Parses the body into `message`. Throws an Error for a refusal or for a body of the wrong type,
  /// and a LinkError for a hangup.
  void parse(WireMessage& message) const;
  template <class Head>
  void parse(WithPayload<Head>& message) const {
    parse(message.head);
    message.payload = payload;
  }
};

/// Carries Protobuf requests, replies and one-way notices in both directions over a connection.
/// Every request gets its reply, a refusal, or the hangup. Handlers run on a thread of the
/// transport, except that a request that cannot be sent fails at once on the caller's. Thread-safe.
class Link final : public Receiver {
 public:
  using Handler = std::function<void(const Arrival&)>;

  explicit Link(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}
  /// Starts receiving. `handle` gets the peer's requests and notices. When the connection ends, it
  /// gets the hangup before any open request fails.
  static void start(const std::shared_ptr<Link>& link, Handler handle);
  /// Connects to `address`, and returns a started link that ignores the peer's own requests and
  /// notices.
  static std::shared_ptr<Link> dial(Transport& transport, const Address& address);

  void call(const WireMessage& request, Handler on_reply, Payload payload = {});
  template <class Reply>
  std::future<Reply> ask(const WireMessage& request, const Payload& payload = {});
  void tell(const WireMessage& notice, Payload payload = {}) {
    send(pb::Envelope::NOTICE, 0, notice, std::move(payload));
  }
  void reply(uint64_t call, const WireMessage& reply, Payload payload = {});
  void refuse(uint64_t call, const Refusal& refusal);

  Connection& connection() const { return *connection_; }
  bool has_ended() const;

  void receive(std::string_view head, Payload payload) override;
  void closed(const Hangup& hangup) override;

 private:
  /// Returns false if the message is too long to send.
  bool send(pb::Envelope::Kind kind, uint64_t call, const WireMessage& message, Payload payload);
  Handler take_handler(uint64_t call);

  std::shared_ptr<Connection> connection_;
  Handler handle_;
  mutable std::mutex mutex_;
  uint64_t last_call_ = 0;
  std::map<uint64_t, Handler> pending_;
  std::optional<Hangup> hangup_;
};

template <class Reply>
std::future<Reply> Link::ask(const WireMessage& request, const Payload& payload) {
  auto promise = std::make_shared<std::promise<Reply>>();
  auto future = promise->get_future();
  auto fulfil = [promise](const Arrival& arrival) {
    try {
      Reply reply;
      arrival.parse(reply);
      promise->set_value(std::move(reply));
    } catch (const Error&) {
      promise->set_exception(std::current_exception());
    }
  };
  call(request, std::move(fulfil), payload);
  return future;
}

}  // namespace troupe
