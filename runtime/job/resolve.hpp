#pragma once

#include <functional>
#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// In place of a model's name, for a command that trains none: the usual one for the format.
inline constexpr const char* kUsualModel = "@usual";

/// Puts what `top` sets in place of what `base` has. Lists are replaced, not joined.
void overlay(pb::Job& base, const pb::Job& top);

/// Makes a job stand alone: reads its graph and feed into it, fills in what it inherits from
/// `init_from` and the model's defaults, and checks it. `settings` are KEY=VALUE, and come last.
/// Resolving a resolved job changes nothing. `last_job` is asked for the parent of a job that has
/// `from_last_job`.
pb::Job resolve_job(const Host& host, pb::Job asked, const std::vector<std::string>& settings = {},
                    const std::function<pb::Job()>& last_job = {});

}  // namespace troupe
