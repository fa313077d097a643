#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "actors/node/node_config.hpp"
#include "messages/cluster.pb.h"
#include "runtime/data/input/split.hpp"
#include "runtime/host/clock.hpp"
#include "runtime/net/address.hpp"

namespace troupe {

class Cache;
class LogTail;

/// What a node is started with.
struct NodeSettings {
  /// Throws a UsageError that lists the roles.
  void take_role(const std::string& name);
  /// Throws a UsageError unless it has a master, or is one.
  void check_master() const;

  pb::NodeInfo info;
  /// Empty on the master's node.
  std::optional<Address> master;
  /// A master waits for this many.
  uint32_t shards = 1;
  /// Null if followers of a job see this process's log anyway.
  std::shared_ptr<LogTail> log;

  /// Whether it is a real process, which tells the master of its load and memory.
  bool has_vitals = false;

  /// A master's ledger and a shard's checkpoints go here. Empty if nothing is kept.
  std::string state;
  /// For a job that does not say.
  Seconds checkpoint_interval{30};
  /// The master is there for one job. It runs none that it finds in its ledger until that is
  /// submitted, and refuses another until that has been through `close_job`.
  bool one_job = false;

  /// If 0, a job's own number, or else `cores`.
  uint32_t threads = 0;
  uint32_t cores = 1;
  /// What a feeder brings to every job.
  Paths train;
  Paths test;
  /// Whether a feeder may run a job's pipe or read command.
  std::function<bool(const std::string&)> allows_pipe = [](const std::string&) { return false; };
  /// For key-value tables, by name.
  PushRules push_rules;
  HostedRows hosted_rows;
  /// For the roles of `add_role`.
  std::map<std::string, std::string> options;
  Security security;

  /// Gives the node the role of a cache.
  void keep_cache(std::shared_ptr<Cache> opened);
  std::shared_ptr<Cache> cache;

  /// Called when the node should end: with nothing after `troupe stop`, or else with the reason.
  std::function<void(const std::optional<std::string>&)> on_exit = [](const auto&) {};
};

/// All but its address, security and cache, which depend on where it runs.
NodeSettings settings_of(const NodeConfig& config);
/// With those of `add_role`.
std::vector<std::string> all_role_names();

}  // namespace troupe
