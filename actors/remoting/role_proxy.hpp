#pragma once

#include <caf/actor.hpp>

namespace troupe {

/// A handle that passes messages on to `role`, and fails its open requests, with the reason, when
/// it ends: CAF would leave them unanswered. Built-in roles need none, since their end closes
/// the node's connections.
caf::actor make_role_proxy(const std::string& name, const caf::actor& role);

/// The role behind such a handle. Empty if the handle is, or the role has ended.
caf::actor role_behind(const caf::actor& proxy);

}  // namespace troupe
