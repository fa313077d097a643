#pragma once

// This folder holds what the commands need to run a job: following it in this process or on a
// cluster, starting a local cluster, finding this process's rank under mpirun or srun, and loading
// a saved table.
//
// The functions in this header take a job that is already resolved, and show its progress while it
// runs. Ctrl-C and SIGTERM make them throw Interrupted.

#include "apps/cli/flags/command.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/data/cache/cache.hpp"
#include "runtime/host/host.hpp"

namespace troupe::cli {

/// Runs a job in this process. With a `state` folder, an interruption first takes a checkpoint.
pb::Summary run_here(const Arguments& arguments, const Host& host, pb::Job job,
                     const std::string& state = "", const std::shared_ptr<Cache>& cache = nullptr);

/// Plans a job with absolute paths, because a cluster's nodes have other working folders. If it is
/// `resumable`, the input files are stamped, so that a resumed job can tell whether they changed.
pb::Plan plan_for_cluster(const Host& host, pb::Job job, bool resumable = false);
/// Submits a plan to a cluster's master, and follows the job until it ends.
pb::Summary run_on_cluster(const Host& host, pb::Plan plan, MasterCaller& master);

}  // namespace troupe::cli
