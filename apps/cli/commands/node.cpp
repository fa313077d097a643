#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

#include "actors/startup/running_node.hpp"
#include "apps/cli/flags/cluster_flags.hpp"
#include "apps/cli/flags/job_flags.hpp"
#include "apps/cli/status/server.hpp"
#include "apps/cli/terminal/console.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/base/tokens.hpp"
#include "runtime/data/cache/open_cache.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/host/systemd_watchdog.hpp"
#include "runtime/job/validate.hpp"
#include "runtime/master/cluster/log_tail.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe::cli {
namespace {

constexpr std::chrono::seconds kTimeToCheckpoint{600};

void take_roles(const Arguments& arguments, NodeSettings& settings) {
  for (const std::string& list : arguments.all("--role")) {
    for (const std::string& name : std::vector<std::string>(absl::StrSplit(list, ',')))
      settings.take_role(std::string(trim(name)));
  }
  for (const std::string& option : arguments.all("--role-option")) {
    const size_t equals = option.find('=');
    if (equals == std::string::npos)
      throw UsageError("--role-option {}: write it as NAME=VALUE", option);
    settings.options[option.substr(0, equals)] = option.substr(equals + 1);
  }
}

void check_flags(const Arguments& arguments, const NodeSettings& settings) {
  if (role_names(settings.info).empty()) throw UsageError("a node needs --role or --ip-config");
  const auto only_for = [&](pb::Role role, std::initializer_list<const char*> flags) {
    for (const char* flag : flags) {
      if (!arguments.has(flag) || has_role(settings.info, role)) continue;
      throw UsageError("{} is for a {}, and this node does not have that role", flag,
                       role_name(role));
    }
  };
  only_for(pb::MASTER, {"--shards", "--one-job"});
  only_for(pb::SHARD, {"--rank"});
  only_for(pb::FEEDER, {"--train", "--test"});
  only_for(pb::CACHE, {"--cache", "--cache-size"});
  settings.check_master();
}

void add_own_files(const Host& host, const std::vector<std::string>& given, Paths& paths) {
  for (const std::string& path : given) *paths.Add() = absolute_path(path);
  // The files are listed now so that a mistyped path fails at once, and not during a job.
  if (!paths.empty()) whole_files(host.disk, paths);
}

/// Reads --state, --one-job and --checkpoint-every. Even a node that keeps no state accepts --state
/// and --checkpoint-every, because scripts give every node the same flags.
void take_state(const Arguments& arguments, NodeSettings& settings) {
  settings.state = arguments.text("--state");
  settings.one_job = arguments.has("--one-job");
  if (!arguments.has("--checkpoint-every")) return;
  validate_checkpoint_interval(arguments.job());
  if (!settings.master && settings.state.empty())
    throw UsageError("--checkpoint-every needs --state");
  settings.checkpoint_interval = Seconds(arguments.job().checkpoint_seconds());
}

NodeOptions options_of(const Arguments& arguments, const Host& host) {
  NodeOptions options;
  options.listen = address_of(arguments, "--listen");
  options.advertise = address_of(arguments, "--advertise");
  options.security = security_of(arguments);
  options.peer_timeout = peer_timeout_of(arguments, TcpTransport::kDefaultPeerTimeout);

  NodeSettings& settings = options.settings;
  const uint32_t rank = arguments.count("--rank", 0, 0, 4095);
  if (arguments.has("--ip-config")) {
    if (!arguments.has("--rank") || arguments.has("--master") || arguments.has("--shards")) {
      throw UsageError(
          "--ip-config goes with --rank, and takes the place of --master and --shards");
    }
    const uint32_t each = arguments.count("--servers-per-machine", 1, 1, 4096);
    options.serve_as(read_ip_config(host.disk, arguments.text("--ip-config"), each), rank);
  } else {
    settings.master = address_of(arguments, "--master");
    settings.shards = arguments.count("--shards", 1, 0, 4096);
    settings.info.set_rank(rank);
    settings.info.set_machine(rank);
  }
  take_roles(arguments, settings);
  if (!settings.master && settings.info.roles_size() == 1 && has_role(settings.info, pb::CACHE)) {
    // A cache that has no master forms a cluster of one node.
    settings.info.add_roles(pb::MASTER);
    settings.shards = 0;
  }
  check_flags(arguments, settings);
  take_state(arguments, settings);
  settings.info.set_cluster(arguments.text("--cluster"));
  settings.threads = arguments.count("--threads", 0, 1, 1024);
  add_own_files(host, arguments.all("--train"), settings.train);
  add_own_files(host, arguments.all("--test"), settings.test);
  settings.allows_pipe = [any = arguments.has("--allow-pipe"),
                          only = arguments.all("--allow-only-pipe")](const std::string& command) {
    return any || std::ranges::count(only, command) > 0;
  };
  if (has_role(settings.info, pb::CACHE)) {
    settings.keep_cache(open_cache(arguments.text("--cache", "temp"),
                                   arguments.size("--cache-size", kDefaultCacheBytes),
                                   host.budget));
  }
  return options;
}

void node(const Arguments& arguments, const Host& host) {
  NodeOptions options = options_of(arguments, host);
  if (!options.settings.master) copy_logs_to(options.settings.log = std::make_shared<LogTail>());
  catch_signals();
  SystemdWatchdog watchdog(host.clock);
  try {
    RunningNode node(host, options, [&] {
      // A node that waits for its master's name has no roles yet, and is healthy.
      watchdog.report([] {});
      check_signals();
    });
    const auto page =
        serve_status(arguments, {[&] { return node.health(); }, [&] { node.require_alive(); },
                                 options.settings.master ? node.advertised() : ""});
    print(node.address().text() + '\n');
    while (!node.wait_for(std::chrono::milliseconds(200))) {
      watchdog.report([&] { node.require_alive(); });
      const bool holds_progress =
          !options.settings.master || has_role(options.settings.info, pb::SHARD);
      if (has_signal() && holds_progress && node.checkpoint(kTimeToCheckpoint)) {
        spdlog::info("the job has a checkpoint of all that is trained");
      }
      check_signals();
    }
  } catch (const Interrupted&) {
    spdlog::info("this node has left the cluster");
  }
}

}  // namespace

Command node_command() {
  return {
      "node", "Start one node of a cluster, and print the address that it listens on",
      "troupe node --role master --listen 127.0.0.1:7000 --shards 2",
      with_security_flags({
          {"--role", "ROLE,ROLE...",
           fmt::format("The node's roles: any of {}", fmt::join(all_role_names(), ", "))},
          role_option_flag(),
          master_flag("The address of the master to join"),
          {"--listen", "HOST:PORT",
           "The address to listen on (default: a free port on the interface\n"
           "that leads to the master, or on loopback for the master itself)"},
          {"--advertise", "HOST:PORT",
           "The address at which other nodes reach this one, if that differs\n"
           "from --listen. Port 0 means the port that it listens on"},
          {"--shards", "N", "For a master: how many shards to wait for (default: 1)"},
          {"--rank", "I", "For a shard: its number, counted from 0 (default: 0)"},
          {"--ip-config", "FILE",
           "Be server number --rank of this DGL ip_config.txt.\n"
           "Server 0 is also the master"},
          {"--servers-per-machine", "N",
           "Servers on each machine, if --ip-config omits that (default: 1)"},
          {"--threads", "N",
           "Threads for each job (default: the job's --threads, or else all\n"
           "available cores)"},
          {"--train", "PATH...", "For a feeder: training files that it adds to every job"},
          {"--test", "PATH...", "For a feeder: test files that it adds to every job"},
          {"--allow-pipe", "", "Allow jobs to execute any --pipe or --read-command on this node"},
          {"--allow-only-pipe", "CMD...", "Allow jobs to execute only these commands"},
          local_path({"--cache", "DIR|temp",
                      "For a cache: its folder (default: temp, a temporary folder)"}),
          cache_size_flag(),
          memory_flag(),
          http_flag(),
          {"--cluster", "NAME", "The cluster's name. A master refuses nodes with another name"},
          peer_timeout_flag(TcpTransport::kDefaultPeerTimeout),
          local_path({"--state", "DIR",
                      "Keep the master's record of jobs, or a shard's checkpoints, in\n"
                      "this folder (default for a shard: the master's DIR)"}),
          {"--checkpoint-every", "SECONDS",
           "Time between checkpoints, unless the job sets it (default: 30)", "checkpoint_seconds"},
          {"--one-job", "",
           "Used by troupe launch: the master serves a single job, and\n"
           "launch clears --state when that job is done"},
      }),
      node};
}

}  // namespace troupe::cli
