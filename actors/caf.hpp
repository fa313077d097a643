#pragma once

// The one place for CAF calls that its later versions drop or change.

#include <google/protobuf/message_lite.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/deserializer.hpp>
#include <caf/serializer.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <concepts>
#include <string>

#include "messages/wire.pb.h"

namespace troupe::pb {

/// Makes every Protobuf type an actor message. Within a process it is moved, never serialised.
template <class Inspector, std::derived_from<google::protobuf::MessageLite> Message>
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

}  // namespace troupe::pb

namespace troupe {

/// A request with its reply, and a message that gets none.
template <class Request, class Reply>
using Call = typename caf::replies_to<Request>::template with<Reply>;
template <class Message>
using Notice = caf::reacts_to<Message>;

template <class Reply>
using Promise = caf::typed_response_promise<Reply>;

inline caf::error to_error(std::string message) {
  return make_error(caf::sec::runtime_error, std::move(message));
}

inline std::string to_message(const caf::actor_system& system, const caf::error& error) {
  const bool ours =
      error == caf::sec::runtime_error && error.context().match_elements<std::string>();
  return ours ? error.context().get_as<std::string>(0) : system.render(error);
}

template <class Self, class Target, class Message>
void tell(Self* self, const Target& target, Message message) {
  self->send(target, std::move(message));
}

template <class Self, class Message>
void remind(Self* self, std::chrono::seconds delay, Message message) {
  self->delayed_send(self, delay, std::move(message));
}

/// Calls `then(reply)` or `fail(message)`, while the actor goes on with its other messages.
///
/// Within a process no message is lost, and the master fails the job if a role dies and says what
/// it waits for if one is slow. A deadline here would only fire after Ctrl-Z or a closed lid.
template <class Self, class Target, class Request, class Then, class Fail>
void ask(Self* self, const Target& target, Request request, Then then, Fail fail) {
  self->request(target, caf::infinite, std::move(request))
      .then(std::move(then),
            [self, fail](caf::error& error) mutable { fail(to_message(self->system(), error)); });
}

/// Calls `handle(address, reason)` when an actor that `self` monitors has ended.
template <class Self, class Handle>
void on_down(Self* self, Handle handle) {
  self->set_down_handler([self, handle](caf::down_msg& down) {
    handle(down.source, to_message(self->system(), down.reason));
  });
}

/// The default scheduler polls, which burns a share of every idle core.
inline void use_sleeping_scheduler(caf::actor_system_config& config, size_t threads) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
}

}  // namespace troupe
