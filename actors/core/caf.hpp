#pragma once

// The one place for CAF calls that its later versions drop or change.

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

namespace google::protobuf {

/// Makes every Protobuf type an actor message: CAF finds it by the base class's namespace. Within a
/// process it is moved, never serialised.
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

/// Work for an actor to do in its own turn. It never leaves its process.
struct Chore {
  std::function<void()> run;
};

}  // namespace troupe

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::Chore)

namespace troupe {

/// A request with its reply, and a message that gets none.
template <class Request, class Reply>
using Call = typename caf::replies_to<Request>::template with<Reply>;
template <class Message>
using Notice = caf::reacts_to<Message>;

template <class Reply>
using Promise = caf::typed_response_promise<Reply>;

/// For answering the current request later. CAF's own call takes the message's sender away.
template <class Reply, class Self>
Promise<Reply> promise_of(Self* self) {
  const caf::strong_actor_ptr sender = self->current_sender();
  auto promise = self->template make_response_promise<Reply>();
  self->current_sender() = sender;
  return promise;
}

/// `permanent` says that asking again cannot help.
inline caf::error to_error(std::string message, bool permanent = false) {
  return make_error(permanent ? caf::sec::incompatible_versions : caf::sec::runtime_error,
                    std::move(message));
}

inline bool is_permanent(const caf::error& error) {
  return error == caf::sec::incompatible_versions;
}

/// The answer to a request whose actor has ended.
inline constexpr const char* kRoleIsDown = "the role that takes it has ended";

inline std::string to_message(const caf::actor_system& system, const caf::error& error) {
  if (error == caf::sec::request_receiver_down) return kRoleIsDown;
  const bool ours = (error == caf::sec::runtime_error || is_permanent(error)) &&
                    error.context().match_elements<std::string>();
  return ours ? error.context().get_as<std::string>(0) : system.render(error);
}

template <class Self, class Target, class Message>
void tell(Self* self, const Target& target, Message message) {
  self->send(target, std::move(message));
}

/// Calls `run()` later, in the actor's own turn. Its protocol must have Reminders.
template <class Self>
void after(Self* self, std::chrono::milliseconds delay, std::function<void()> run) {
  self->delayed_send(self, delay, Chore{std::move(run)});
}

/// Calls `then(reply)` or `fail(message)`, while the actor goes on with its other messages. `fail`
/// may take the caf::error in place of its message.
///
/// Many requests are rightly held for long, so the deadline is on the peer and not on each request:
/// a link fails all of its requests when its peer has been silent. Within a process none is lost.
template <class Self, class Target, class Request, class Then, class Fail>
void ask(Self* self, const Target& target, Request request, Then then, Fail fail) {
  self->request(target, caf::infinite, std::move(request))
      .then(std::move(then), [=](caf::error& error) mutable {
        if constexpr (std::invocable<Fail&, std::string>) {
          fail(to_message(self->system(), error));
        } else {
          fail(error);
        }
      });
}

/// Calls `handle(address, reason)` when an actor that `self` monitors has ended. The reason is a
/// message or a caf::error.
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

/// Calls `handle(reason)` in place of ending, when the actor is told to. A kill still ends it.
template <class Self, class Handle>
void on_exit(Self* self, Handle handle) {
  self->set_exit_handler([handle](caf::exit_msg& exit) {
    if (exit.reason) handle(exit.reason);
  });
}

/// If a handler throws, the actor ends with the exception's message, which CAF would only print.
template <class Self>
void explain_exceptions(Self* self) {
  self->set_exception_handler([](std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& exception) {
      return to_error(explain(exception));
    } catch (...) {
      return to_error("it threw something that is no std::exception");
    }
  });
}

/// The default scheduler polls, which burns a share of every idle core.
inline void use_sleeping_scheduler(caf::actor_system_config& config, size_t threads) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
}

}  // namespace troupe
