#pragma once

#include <functional>

#include "messages/wire.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

class Cache;

/// Runs a plan on actors in this process, and returns when they and their pipe commands have ended.
/// A failure is thrown. `watch` gets the master's status ten times a second, on the calling thread.
/// If it returns false the job is stopped, after a checkpoint if there is a `state` folder.
pb::Summary run_local_job(const Host& host, const pb::Plan& plan, const std::string& state,
                          std::shared_ptr<Cache> cache,
                          const std::function<bool(const pb::Status&)>& watch);

}  // namespace troupe
