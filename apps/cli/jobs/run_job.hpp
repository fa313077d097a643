#pragma once

// This folder holds what the commands need to run a job: following it in this process or on a
// cluster, starting a local cluster, finding this process's rank under mpirun or srun, and loading
// a saved table.
//
// The functions in this header take a job that is already resolved, and show its progress while it
// runs. Ctrl-C and SIGTERM make them throw Interrupted. A job whose --output or --init-from may be
// remote comes with its opened `folders`.

#include "apps/cli/flags/command.hpp"
#include "apps/cli/jobs/job_folders.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/data/cache/cache.hpp"
#include "runtime/host/host.hpp"

namespace troupe::cli {

/// Runs a job in this process. With a `state` folder, an interruption first takes a checkpoint.
pb::Summary run_here(const Arguments& arguments, const Host& host, pb::Job job,
                     const std::string& state = "", const std::shared_ptr<Cache>& cache = nullptr,
                     const JobFolders* folders = nullptr);

/// Plans a job with absolute paths, because a cluster's nodes have other working folders. If it is
/// `resumable`, the input files are stamped, so that a resumed job can tell whether they changed.
pb::Plan plan_for_cluster(const Host& host, pb::Job job, bool resumable = false,
                          const JobFolders* folders = nullptr);
/// Replaces the paths of temporary copies in the job's lists of files by words such as "(stdin)",
/// which is what its saved model then shows. The plan's tasks keep their paths.
void name_temporary_files(pb::Plan& plan);
/// Removes the files of a save that was cut short. The job's nodes must have ended.
void discard_interrupted_save(Disk& disk, const std::string& output);
/// Submits a plan to a cluster's master, and follows the job until it ends. `workers_here` is how
/// many workers share the cores of one machine.
pb::Summary run_on_cluster(const Host& host, pb::Plan plan, MasterCaller& master,
                           uint32_t workers_here = 1);

}  // namespace troupe::cli
