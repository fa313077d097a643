#pragma once

// This header wraps the CAF calls that later versions of CAF drop or change, so that an upgrade
// touches one place.

#include <google/protobuf/message_lite.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/deserializer.hpp>
#include <caf/send.hpp>
#include <caf/serializer.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <concepts>
#include <functional>
#include <string>

#include "messages/wire.pb.h"
#include "runtime/base/error.hpp"
#include "runtime/base/payload.hpp"

namespace google::protobuf {

/// Lets every Protobuf type be an actor message. It is in Protobuf's namespace because CAF looks it
/// up through the message's base class. Within a process, messages are moved and never serialised.
template <class Inspector, std::derived_from<MessageLite> Message>
typename Inspector::result_type inspect(Inspector& inspector, Message& message) {
  if constexpr (std::derived_from<Inspector, caf::serializer>) {
    std::string bytes = message.SerializeAsString();
    return inspector(bytes);
  } else if constexpr (std::derived_from<Inspector, caf::deserializer>) {
    std::string bytes;
    if (auto error = inspector(bytes)) return error;
    return message.ParseFromString(bytes) ? caf::error() : make_error(caf::sec::invalid_argument);
  } else {
    return inspector(message.GetTypeName());
  }
}

}  // namespace google::protobuf

namespace troupe {

/// A message that carries a function for the receiving actor to call. It never leaves its process.
struct Chore {
  std::function<void()> run;
};

}  // namespace troupe

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::Chore)

template <class Head>
struct caf::allowed_unsafe_message_type<troupe::WithPayload<Head>> : std::true_type {};

namespace troupe {

/// Declares, in an actor's protocol, a request that is answered with a `Reply`.
template <class Request, class Reply>
using Call = typename caf::replies_to<Request>::template with<Reply>;
/// Declares, in an actor's protocol, a message that gets no reply.
template <class Message>
using Notice = caf::reacts_to<Message>;

template <class Reply>
using Promise = caf::typed_response_promise<Reply>;

/// Returns a promise for answering the current request later. Unlike CAF's `make_response_promise`,
/// it leaves `current_sender()` usable.
template <class Reply, class Self>
Promise<Reply> promise_of(Self* self) {
  const caf::strong_actor_ptr sender = self->current_sender();
  auto promise = self->template make_response_promise<Reply>();
  self->current_sender() = sender;
  return promise;
}

/// The refusal that a request gets when the actor that it went to has ended.
inline Refusal role_is_down() {
  return {"the role that handles this request has ended", ErrorCode::kRoleIsDown};
}

/// Wraps a refusal as the error that CAF delivers in place of a reply. `to_refusal` unwraps it.
caf::error to_error(Refusal refusal);
/// Wraps a plain message as a CAF error. `permanent` says that asking again cannot help.
caf::error to_error(std::string message, bool permanent = false);
/// Turns an error into a message and a code, whether it came from `to_error` or from CAF itself.
Refusal to_refusal(const caf::actor_system& system, const caf::error& error);

inline std::string to_message(const caf::actor_system& system, const caf::error& error) {
  return to_refusal(system, error).message;
}

/// A `fail` for `ask` and `offload` that passes a failure on to whoever waits for `promise`. It
/// keeps the failure's code, and also takes a plain message.
template <class Reply>
struct Refuser {
  Promise<Reply> promise;

  void operator()(Refusal refusal) { promise.deliver(to_error(std::move(refusal))); }
  void operator()(std::string message) { promise.deliver(to_error(std::move(message))); }
};

template <class Reply>
Refuser<Reply> refuse(Promise<Reply> promise) {
  return {std::move(promise)};
}

/// A `then` for `ask` and `offload` that passes a reply on to whoever waits for `promise`.
template <class Reply>
auto deliver(Promise<Reply> promise) {
  return [promise](Reply reply) mutable { promise.deliver(std::move(reply)); };
}

/// Gives `error` to `fail` in the form that it takes: a message, a Refusal or the error itself.
template <class Fail>
void pass_failure(Fail& fail, const caf::actor_system& system, caf::error& error) {
  if constexpr (std::invocable<Fail&, std::string>) {
    fail(to_message(system, error));
  } else if constexpr (std::invocable<Fail&, Refusal>) {
    fail(to_refusal(system, error));
  } else {
    fail(error);
  }
}

template <class Reply>
void pass_failure(Refuser<Reply>& fail, const caf::actor_system& system, caf::error& error) {
  fail(to_refusal(system, error));
}

template <class Self, class Target, class Message>
void tell(Self* self, const Target& target, Message message) {
  self->send(target, std::move(message));
}

/// Has the actor call `run()` after `delay`, between two of its messages. The actor's protocol must
/// include Reminders.
template <class Self>
void after(Self* self, std::chrono::milliseconds delay, std::function<void()> run) {
  self->delayed_send(self, delay, Chore{std::move(run)});
}

/// Sends `request` to `target` without blocking the actor, and later calls `then(reply)` or
/// `fail(message)`. `fail` may take a Refusal or the caf::error in place of the message.
///
/// A request has no deadline, because many rightly wait a long time for their answer. The deadline
/// is on the peer instead: a link fails all of its requests when its peer has been silent for too
/// long. Within a process, no request is lost.
template <class Self, class Target, class Request, class Then, class Fail>
void ask(Self* self, const Target& target, Request request, Then then, Fail fail) {
  self->request(target, caf::infinite, std::move(request))
      .then(std::move(then),
            [=](caf::error& error) mutable { pass_failure(fail, self->system(), error); });
}

/// Calls `handle(address, reason)` when an actor that `self` monitors has ended. `handle` may take
/// the reason as a string or as a caf::error.
template <class Self, class Handle>
void on_down(Self* self, Handle handle) {
  self->set_down_handler([=](caf::down_msg& down) {
    if constexpr (std::invocable<Handle&, caf::actor_addr, std::string>) {
      handle(down.source, to_message(self->system(), down.reason));
    } else {
      handle(down.source, down.reason);
    }
  });
}

/// Makes the actor call `handle(reason)` when it is told to exit, instead of ending. A kill still
/// ends it.
template <class Self, class Handle>
void on_exit(Self* self, Handle handle) {
  self->set_exit_handler([handle](caf::exit_msg& exit) {
    if (exit.reason) handle(exit.reason);
  });
}

/// Makes an exception in one of the actor's handlers end the actor with the exception's message as
/// its exit reason. By default CAF would only print the message.
template <class Self>
void explain_exceptions(Self* self) {
  self->set_exception_handler([](std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& exception) {
      return to_error(explain(exception));
    } catch (...) {
      return to_error("it threw something that is not a std::exception");
    }
  });
}

/// Selects a scheduler whose `threads` threads sleep while they are idle. CAF's default scheduler
/// polls, which uses CPU time on every idle core.
inline void use_sleeping_scheduler(caf::actor_system_config& config, size_t threads) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
}

}  // namespace troupe
