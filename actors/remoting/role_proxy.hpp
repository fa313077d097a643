#pragma once

#include <caf/actor.hpp>

namespace troupe {

/// Returns a handle that forwards messages to `role`. When the role ends, the handle fails its open
/// requests with the reason, whereas CAF would leave them unanswered. Built-in roles need no such
/// proxy, because the node closes its connections when one of them ends.
caf::actor make_role_proxy(const std::string& name, const caf::actor& role);

/// Returns the role behind a handle from `make_role_proxy`. The result is empty if `proxy` is empty
/// or the role has ended.
caf::actor role_behind(const caf::actor& proxy);

}  // namespace troupe
