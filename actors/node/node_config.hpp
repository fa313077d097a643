#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/kv/push_rule.hpp"
#include "runtime/net/security.hpp"

namespace troupe {

/// A node for a program to start. Most fields are the flags of `troupe node`.
struct NodeConfig {
  /// Any of master, shard, feeder, trainer, cache, and those of `add_role`.
  std::vector<std::string> roles;
  /// HOST:PORT. `master` is empty on the master's node.
  std::string master = {};
  std::string listen = {};
  uint32_t shards = 1;
  uint32_t rank = 0;
  uint32_t threads = 0;
  std::string state = {};
  /// Files that its feeder brings to every job.
  std::vector<std::string> train = {};
  /// The pipe and read commands that its feeder may run.
  std::vector<std::string> allowed_pipes = {};
  std::string cache = "temp";
  uint64_t cache_size = uint64_t{16} << 30;
  /// For the roles of `add_role`.
  std::map<std::string, std::string> options = {};
  Security security = {};
  /// For key-value tables.
  PushRules rules = {};
  HostedRows hosted = {};
};

}  // namespace troupe
