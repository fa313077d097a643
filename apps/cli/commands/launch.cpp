#include <spdlog/spdlog.h>

#include "apps/cli/cluster_flags.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/follow.hpp"
#include "apps/cli/local_cluster.hpp"
#include "apps/cli/signals.hpp"
#include "apps/cli/training.hpp"
#include "runtime/cluster/job_record.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe::cli {
namespace {

constexpr uint32_t kMaxProcesses = 256;
/// Shorter than between machines: here a silent node is a frozen one.
constexpr std::chrono::seconds kLaunchPatience{5};

LocalCluster::Shape shape_of(const Arguments& arguments, const pb::Job& job) {
  // The master's log comes to us as we follow the job.
  LocalCluster::Shape shape{arguments.count("--shards", 1, 1, kMaxProcesses),
                            arguments.count("--trainers", 1, 1, kMaxProcesses),
                            {},
                            log_flags_for_child("error"),
                            log_flags_for_child("warn"),
                            log_flags_for_child("warn")};
  const auto add = [](LocalCluster::Words& words, const std::string& flag, const auto& value) {
    words.push_back(fmt::format("{}={}", flag, value));
  };
  for (const Flag& flag : with_security_flags({})) {
    if (!arguments.has(flag.name())) continue;
    flag.value.empty() ? shape.for_all.push_back(flag.name())
                       : add(shape.for_all, flag.name(), arguments.text(flag.name()));
  }
  add(shape.for_all, "--peer-timeout", patience_of(arguments, kLaunchPatience).count());
  for (const char* flag : {"--role", "--role-option"}) {
    for (const std::string& value : arguments.all(flag)) add(shape.for_master, flag, value);
  }
  shape.listen = address_of(arguments, "--listen");
  const std::string state = state_of(arguments, job);
  shape.keeps_state = !state.empty();
  if (shape.keeps_state) add(shape.for_master, "--state", state);
  add(shape.for_shards, "--threads", std::max(usable_cores() / (shape.shards + shape.workers), 1U));
  add(shape.for_workers, "--threads",
      job.has_threads() ? job.threads() : std::max(usable_cores() / shape.workers, 1U));
  // Other users of this machine can reach the master, so no other command may run.
  for (const std::string& command : {job.input().pipe(), job.input().storage().read_command()}) {
    if (!command.empty()) add(shape.for_workers, "--allow-only-pipe", command);
  }
  if (const std::string cache = cache_of(arguments, job); !cache.empty()) {
    add(shape.for_master, "--role", "cache");
    add(shape.for_master, "--cache", cache);
    add(shape.for_master, "--cache-size", arguments.size("--cache-size", kDefaultCacheBytes));
  }
  return shape;
}

void run_launched(const Arguments& arguments, const Host& host, pb::Job job) {
  const LocalCluster::Shape shape = shape_of(arguments, job);
  job.set_workers(shape.workers);
  // Pulling ahead doubles the runs in flight. With more workers that costs a short job its quality,
  // and on one machine there is little latency to hide.
  if (!job.has_staleness() && shape.workers > 2) job.set_staleness(0);
  const pb::Plan plan = plan_for_cluster(host, job, shape.keeps_state);

  TcpTransport transport(security_of(arguments), patience_of(arguments, kLaunchPatience));
  catch_signals();
  LocalCluster cluster(shape, transport, host.clock);
  spdlog::info("the master is at {}", cluster.master().text());
  std::future<pb::Ready> stopped;
  MasterCaller master(transport, cluster.master(), Seconds(120), [&] {
    if (!has_signal()) return cluster.supervise();
    if (!shape.keeps_state || !cluster.watch()) check_signals();
    if (stopped.valid()) return;
    stopped = Link::dial(transport, cluster.master())->ask<pb::Ready>(pb::Stop());
  });
  pb::Summary summary;
  try {
    summary = run_on_cluster(host, plan, master);
  } catch (const Error&) {
    check_signals_for(arguments.text("--state"));
    throw;
  }
  print_summary(arguments, job, summary, cluster.restarts());
}

void launch(const Arguments& arguments, const Host& host) {
  const auto job = job_of(arguments, host);
  if (!job) return;
  require_training_files(*job);
  run_launched(arguments, host, *job);
  if (arguments.has("--state")) close_job(host.disk, arguments.text("--state"));
}

}  // namespace

Command launch_command() {
  return {"launch", "Train on a cluster of processes on this machine",
          "troupe launch --shards 2 --trainers 2 --model ctr-dnn --format criteo --train days/",
          with_security_flags(with_job_flags({
              {"--shards", "N", "Shard processes (default: 1)"},
              {"--trainers", "M", "Worker processes, each a feeder and a trainer (default: 1)"},
              {"--threads", "N", "In each worker (default: its share of the cores)", "threads"},
              {"--listen", "HOST:PORT", "The master's address (default: a free port on loopback)"},
              {"--role", "ROLE,ROLE...", "More roles for the master's node"},
              role_option_flag(),
              patience_flag(kLaunchPatience),
          })),
          launch};
}

}  // namespace troupe::cli
