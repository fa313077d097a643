// This folder holds the commands of `troupe`, usually one in each file. A file defines the
// command's flags and help text, and the function that carries it out. A command prints its result
// on stdout, logs everything else to stderr, and reports a failure by throwing.

#include <spdlog/spdlog.h>

#include "apps/cli/flags/cluster_flags.hpp"
#include "apps/cli/flags/job_flags.hpp"
#include "apps/cli/jobs/job_start.hpp"
#include "apps/cli/jobs/mpi_rank.hpp"
#include "apps/cli/jobs/run_job.hpp"
#include "apps/cli/jobs/summary.hpp"
#include "apps/cli/status/server.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/data/cache/open_cache.hpp"
#include "runtime/master/cluster/job_record.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe::cli {
namespace {

constexpr uint32_t kJobWaitSeconds = 300;

void train_on_cluster(const Arguments& arguments, const Host& machine, const Address& address) {
  if (arguments.has("--state")) {
    throw UsageError(
        "a cluster keeps the state of its own jobs\n  pass --state to its master node");
  }
  if (const std::string cache = arguments.text("--cache", "off");
      (cache != "off" && cache != "cluster") || arguments.has("--cache-size")) {
    throw UsageError(
        "a cluster has caches of its own\n  start nodes with --role cache --cache DIR, and pass "
        "--cache cluster");
  }
  if (arguments.has("--memory")) {
    throw UsageError(
        "each node of a cluster keeps its own memory budget\n  pass --memory to its shards");
  }
  TcpTransport transport(security_of(arguments));
  const Seconds wait_limit(arguments.count("--wait", kJobWaitSeconds, 1, UINT32_MAX));
  MasterCaller master(transport, address, wait_limit, check_signals);
  const pb::Job asked = asked_job(arguments, machine.disk);
  JobFolders folders(machine, arguments, asked, OpenedModel::Use::kLoadElsewhere);
  const Host& host = folders.host();
  JobStart start(arguments, host, &master);
  const auto job = start.resolve(asked);
  if (!job) return;
  folders.open(*job, "", JobFolders::Nodes::kAnywhere);
  const pb::Plan plan = plan_for_cluster(host, *job, false, &folders);
  const auto page = serve_status(arguments, status_of_master(transport, address));
  // Signals are caught only once the master has answered, because until then there is no job to
  // detach from.
  master.ask<pb::ClusterStatus>(pb::StatusRequest());
  catch_signals();
  pb::Summary summary;
  try {
    summary = run_on_cluster(host, plan, master);
  } catch (const Interrupted& interrupted) {
    const auto number = master.job_number();
    if (!number) throw;
    folders.leave();
    throw Interrupted(interrupted.signal,
                      fmt::format("detached, and the job goes on\n  the same command follows it "
                                  "again{}, and troupe cancel --master {} --job {} ends it",
                                  folders.has_remote_output() ? " and uploads its model" : "",
                                  address.text(), *number));
  } catch (const Error&) {
    if (!master.link() || master.link()->has_ended()) folders.leave();
    throw;
  }
  start.finish();
  folders.upload(summary);
  print_summary(arguments, *job, summary);
}

void train(const Arguments& arguments, const Host& machine) {
  if (const auto master = address_of(arguments, "--master")) {
    return train_on_cluster(arguments, machine, *master);
  }
  if (const auto rank = SchedulerRank::from_environment(); rank && rank->own == 0) {
    spdlog::warn(
        "each of the {} ranks trains a job of its own\n  for one job on all of them, use troupe "
        "launch",
        rank->count);
  }
  const pb::Job asked = asked_job(arguments, machine.disk);
  JobFolders folders(machine, arguments, asked, OpenedModel::Use::kLoadHere);
  const Host& host = folders.host();
  JobStart start(arguments, host);
  const auto job = start.resolve(asked);
  if (!job) return;
  require_training_files(*job);
  const std::string state = state_of(arguments, *job);
  const std::string folder = cache_of(arguments, *job);
  const auto cache =
      folder.empty()
          ? nullptr
          : open_cache(folder, arguments.size("--cache-size", kDefaultCacheBytes), host.budget);
  folders.open(*job, state, JobFolders::Nodes::kOnThisMachine);
  const pb::Summary summary = run_here(arguments, host, *job, state, cache, &folders);
  start.finish();
  folders.upload(summary);
  print_summary(arguments, *job, summary);
  if (!state.empty() && !job->has_stream()) close_job(host.disk, state);
  folders.close();
}

}  // namespace

Command train_command() {
  Flags flags = with_job_flags({threads_flag(), http_flag()});
  flags.insert(
      flags.end(),
      {master_flag("Submit the job to the cluster of this master, and follow it"),
       {"--continue", "", "With --master: keep training the model of the cluster's last job",
        "from_last_job"},
       {"--workers", "N", "With --master: wait for N workers before starting (default: 1)",
        "workers"},
       wait_flag(kJobWaitSeconds)});
  return {"train", "Train a model",
          "troupe train --train customers.csv --label churned --test held-out.csv --output model",
          with_security_flags(flags), train};
}

}  // namespace troupe::cli
