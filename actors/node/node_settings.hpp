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

/// The settings that a node is started with.
struct NodeSettings {
  /// Gives the node the role `name`. If there is no such role, it throws a UsageError that lists
  /// the roles.
  void take_role(const std::string& name);
  /// Throws a UsageError unless the node either is the master or has a master's address, but not
  /// both.
  void check_master() const;

  pb::NodeInfo info;
  /// The master's address. It is empty on the master's own node.
  std::optional<Address> master;
  /// The number of shards that a master waits for.
  uint32_t shards = 1;
  /// The master's recent log lines, for clients that follow a job and for the warnings in a job's
  /// report. It may be null.
  std::shared_ptr<LogTail> log;

  /// Whether the node reports its load and memory to the master. Only a real process does.
  bool has_vitals = false;

  /// The folder for a master's ledger and a shard's checkpoints. It is empty if the node was given
  /// none.
  std::string state;
  /// The time between checkpoints, for jobs that do not set their own.
  Seconds checkpoint_interval{30};
  /// Whether the master exists for a single job. Such a master resumes the job in its ledger only
  /// when that job is submitted again, and refuses any other until `close_job` has been called.
  bool one_job = false;

  /// The number of threads for every job. If it is 0, the job's own setting applies, or `cores` if
  /// the job has none.
  uint32_t threads = 0;
  uint32_t cores = 1;
  /// The training and test files that this node's feeder adds to every job.
  Paths train;
  Paths test;
  /// Says whether the feeder may run a job's pipe command or storage read command.
  std::function<bool(const std::string&)> allows_pipe = [](const std::string&) { return false; };
  /// Custom update rules for key-value tables, by name.
  PushRules push_rules;
  /// Gives access to the rows of key-value tables whose rule is "hosted", which the program keeps.
  HostedRows hosted_rows;
  /// Options for the roles added with `add_role`.
  std::map<std::string, std::string> options;
  Security security;

  /// Gives the node the cache role, with `opened` as the cache that it serves.
  void keep_cache(std::shared_ptr<Cache> opened);
  std::shared_ptr<Cache> cache;

  /// Is called when the node should end. Its argument is empty after `troupe stop`, and otherwise
  /// says what went wrong.
  std::function<void(const std::optional<std::string>&)> on_exit = [](const auto&) {};
};

/// Converts a NodeConfig to settings. It leaves out the address, the security and the cache, which
/// depend on where the node runs.
NodeSettings settings_of(const NodeConfig& config);
/// Returns the names of the built-in roles and of those added with `add_role`.
std::vector<std::string> all_role_names();

}  // namespace troupe
