#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "apps/cli/flags/cluster_flags.hpp"
#include "apps/cli/flags/job_flags.hpp"
#include "apps/cli/jobs/job_start.hpp"
#include "apps/cli/jobs/local_cluster.hpp"
#include "apps/cli/jobs/mpi_rank.hpp"
#include "apps/cli/jobs/run_job.hpp"
#include "apps/cli/jobs/summary.hpp"
#include "apps/cli/status/server.hpp"
#include "apps/cli/terminal/console.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/master/cluster/job_record.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe::cli {
namespace {

constexpr uint32_t kMaxProcesses = 256;
/// The timeout is shorter than between machines, because on one machine a silent node must be
/// frozen.
constexpr std::chrono::seconds kLaunchPeerTimeout{5};

using Rank = std::optional<SchedulerRank>;

/// Returns the numbers of shards and workers. Under mpirun or srun each of them takes one rank, and
/// the master may have one more to itself.
std::pair<uint32_t, uint32_t> counts_of(const Arguments& arguments, const Rank& rank) {
  const uint32_t most = rank ? rank->count - 1 : kMaxProcesses;
  uint32_t shards = arguments.count("--shards", 1, 1, most);
  uint32_t workers = arguments.count("--trainers", 1, 1, most);
  if (!rank) return {shards, workers};
  if (!arguments.has("--shards"))
    shards = arguments.has("--trainers") ? rank->count - workers : rank->count / 2;
  if (!arguments.has("--trainers")) workers = rank->count - shards;
  if (rank->count != shards + workers && rank->count != shards + workers + 1) {
    throw UsageError(
        "{} shards and {} trainers take {} ranks, or one more for the master, and there are {}",
        shards, workers, shards + workers, rank->count);
  }
  return {shards, workers};
}

/// Restricts `shape` to the processes that this rank runs, and says where the master is.
void take_place(const SchedulerRank& rank, LocalCluster::Shape& shape) {
  const SchedulerRank::Meeting meeting = rank.meeting(shape.listen);
  shape.listen = meeting.listen;
  if (rank.own > 0) shape.others_master = meeting.dial;
  const uint32_t for_master = rank.count - shape.shards - shape.workers;
  shape.only = rank.own < for_master ? UINT32_MAX : rank.own - for_master;
  shape.for_all.push_back("--cluster=job " + rank.job);
}

LocalCluster::Shape shape_of(const Arguments& arguments, const pb::Job& job, const Rank& rank) {
  const auto [shards, workers] = counts_of(arguments, rank);
  // The master prints only errors, because its log reaches this process as it follows the job.
  LocalCluster::Shape shape{shards,
                            workers,
                            {},
                            log_flags_for_child("error"),
                            log_flags_for_child("warn"),
                            log_flags_for_child("warn")};
  const auto add = [](LocalCluster::Words& words, const std::string& flag, const auto& value) {
    words.push_back(fmt::format("{}={}", flag, value));
  };
  for (const Flag& flag : with_security_flags({memory_flag()})) {
    if (!arguments.has(flag.name())) continue;
    flag.value.empty() ? shape.for_all.push_back(flag.name())
                       : add(shape.for_all, flag.name(), arguments.text(flag.name()));
  }
  add(shape.for_all, "--peer-timeout", peer_timeout_of(arguments, kLaunchPeerTimeout).count());
  for (const char* flag : {"--role", "--role-option"}) {
    for (const std::string& value : arguments.all(flag)) add(shape.for_master, flag, value);
  }
  shape.listen = address_of(arguments, "--listen");
  const std::string state = state_of(arguments, job);
  shape.keeps_state = !state.empty();
  if (shape.keeps_state) add(shape.for_master, "--state", state);
  const auto share_of_cores = [&](uint32_t processes) {
    const uint32_t share = rank ? rank->share_of_cores() : usable_cores() / processes;
    return std::clamp(share, 1U, usable_cores());
  };
  add(shape.for_shards, "--threads", share_of_cores(shards + workers));
  add(shape.for_workers, "--threads", job.has_threads() ? job.threads() : share_of_cores(workers));
  // The workers may run only this job's commands, because other users of this machine can reach the
  // master and submit jobs.
  for (const std::string& command : {job.input().pipe(), job.input().storage().read_command()}) {
    if (!command.empty()) add(shape.for_workers, "--allow-only-pipe", command);
  }
  if (job.has_stream() && job.input().has_storage())
    add(shape.for_master, "--allow-only-pipe", job.input().storage().list_command());
  if (const std::string cache = cache_of(arguments, job); !cache.empty()) {
    add(shape.for_master, "--role", "cache");
    add(shape.for_master, "--cache", cache);
    add(shape.for_master, "--cache-size", arguments.size("--cache-size", kDefaultCacheBytes));
  }
  if (rank) take_place(*rank, shape);
  return shape;
}

/// Catches signals from now on, and starts the processes.
LocalCluster start_cluster(const LocalCluster::Shape& shape, Transport& transport,
                           const Clock& clock) {
  catch_signals();
  try {
    return LocalCluster(shape, transport, clock);
  } catch (const Error&) {
    // A signal ends the wait for the master, and is then the true reason.
    check_signals();
    throw;
  }
}

/// Keeps the node of a rank other than 0 running until the master says that the job is over.
void serve_as_rank(const Arguments& arguments, const Host& host, const LocalCluster::Shape& shape) {
  TcpTransport transport(security_of(arguments), peer_timeout_of(arguments, kLaunchPeerTimeout));
  LocalCluster cluster = start_cluster(shape, transport, host.clock);
  for (; !cluster.has_stopped(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    // With --state, a signal does not end the node at once, because a shard is needed for the last
    // checkpoint.
    if (has_signal() && (!shape.keeps_state || !cluster.watch())) check_signals();
    has_signal() ? cluster.report() : cluster.supervise();
  }
}

void run_launched(const Arguments& arguments, JobStart& start, JobFolders& folders, pb::Job job,
                  const LocalCluster::Shape& shape) {
  const Host& host = folders.host();
  job.set_workers(shape.workers);
  // Pulling ahead doubles the staleness, and on one machine there is little latency to hide.
  if (!job.has_staleness() && shape.workers > 2) job.set_staleness(0);
  pb::Plan plan = plan_for_cluster(host, job, shape.keeps_state, &folders);
  name_temporary_files(plan);

  // This comes before the cluster, so that it runs once the nodes have been killed.
  absl::Cleanup discard = [&] { discard_interrupted_save(host.disk, plan.job().output()); };
  TcpTransport transport(security_of(arguments), peer_timeout_of(arguments, kLaunchPeerTimeout));
  LocalCluster cluster = start_cluster(shape, transport, host.clock);
  spdlog::info("the master is at {}", cluster.master().text());
  const absl::Cleanup stop_others = [&] {
    if (shape.only) cluster.stop_others();
  };
  const auto page = serve_status(arguments, status_of_master(transport, cluster.master()));
  std::future<pb::Ready> stopped;
  MasterCaller master(transport, cluster.master(), Seconds(120), [&] {
    if (!has_signal()) return cluster.supervise();
    if (!shape.keeps_state || !cluster.watch()) check_signals();
    if (stopped.valid()) return;
    stopped = Link::dial(transport, cluster.master())->ask<pb::Ready>(pb::Stop());
  });
  pb::Summary summary;
  try {
    summary = run_on_cluster(host, plan, master, shape.only ? 1 : shape.workers);
  } catch (const Error&) {
    check_signals_for(arguments.text("--state"));
    throw;
  }
  std::move(discard).Cancel();
  start.finish();
  folders.upload(summary);
  print_summary(arguments, job, summary, cluster.restarts());
}

void launch(const Arguments& arguments, const Host& machine) {
  const Rank rank = SchedulerRank::from_environment();
  // An mpirun that is killed leaves its ranks running, so each rank watches its parent.
  if (rank) notice_orphaning();
  if (!rank && SchedulerRank::is_in_interactive_shell()) {
    spdlog::info(
        "srun's other ranks do not run what is typed in its shell, so the whole cluster starts on "
        "this machine\n  to use all ranks, run srun --overlap troupe launch");
  }
  const bool leads = !rank || rank->own == 0;
  if (!leads && arguments.has("--print-job")) return;
  const pb::Job asked = asked_job(arguments, machine.disk);
  JobFolders folders(machine, arguments, asked,
                     leads ? OpenedModel::Use::kLoadElsewhere : OpenedModel::Use::kDescribe);
  const Host& host = folders.host();
  JobStart start(arguments, host);
  const auto job = leads ? start.resolve(asked) : start.resolve_for_node(asked);
  if (!job) return;
  require_training_files(*job);
  const LocalCluster::Shape shape = shape_of(arguments, *job, rank);
  if (!leads) return serve_as_rank(arguments, host, shape);
  const std::string state = arguments.text("--state");
  folders.open(*job, state,
               rank ? JobFolders::Nodes::kAnywhere : JobFolders::Nodes::kOnThisMachine);
  run_launched(arguments, start, folders, *job, shape);
  if (!state.empty() && !job->has_stream()) close_job(host.disk, state);
  folders.close();
}

}  // namespace

Command launch_command() {
  return {"launch", "Start a cluster on this machine, or under mpirun or srun, and train on it",
          "troupe launch --shards 2 --trainers 2 --model ctr-dnn --format criteo --train days/",
          with_security_flags(with_job_flags({
              {"--shards", "N",
               "How many shard processes hold the model (default: 1, or half\n"
               "of the ranks of mpirun or srun)"},
              {"--trainers", "M",
               "How many worker processes read the data and train (default: 1,\n"
               "or the remaining ranks)"},
              {"--threads", "N", "Threads in each worker (default: the cores, divided among them)",
               "threads"},
              {"--listen", "HOST:PORT", "The master's address (default: a free port on loopback)"},
              {"--role", "ROLE,ROLE...", "Extra roles to start on the master's node"},
              role_option_flag(),
              http_flag(),
              peer_timeout_flag(kLaunchPeerTimeout),
          })),
          launch};
}

}  // namespace troupe::cli
