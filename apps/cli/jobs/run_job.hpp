#pragma once

// Running a resolved job and showing its progress. Ctrl-C and SIGTERM throw Interrupted.

#include "apps/cli/flags/command.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/data/cache/cache.hpp"
#include "runtime/host/host.hpp"

namespace troupe::cli {

/// With a `state` folder, they first take a checkpoint.
pb::Summary run_here(const Arguments& arguments, const Host& host, pb::Job job,
                     const std::string& state = "", const std::shared_ptr<Cache>& cache = nullptr);

/// With absolute paths, since the nodes have other working folders. One that is `resumable`
/// has its files stamped.
pb::Plan plan_for_cluster(const Host& host, pb::Job job, bool resumable = false);
pb::Summary run_on_cluster(const Host& host, const pb::Plan& plan, MasterCaller& master);

}  // namespace troupe::cli
