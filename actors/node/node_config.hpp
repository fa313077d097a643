#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/kv/push_rule.hpp"
#include "runtime/net/security.hpp"

namespace troupe {

/// Describes a node for a program to start. Most fields correspond to flags of `troupe node`.
struct NodeConfig {
  /// The node's roles: any of master, shard, feeder, trainer, cache, and those added with
  /// `add_role`.
  std::vector<std::string> roles;
  /// The master's HOST:PORT. Leave it empty on the master's own node.
  std::string master = {};
  /// The HOST:PORT to listen on. If it is empty, the node picks a free port.
  std::string listen = {};
  uint32_t shards = 1;
  uint32_t rank = 0;
  uint32_t threads = 0;
  std::string state = {};
  /// Training files that this node's feeder adds to every job.
  std::vector<std::string> train = {};
  /// The pipe commands and storage read commands that this node's feeder is allowed to run.
  std::vector<std::string> allowed_pipes = {};
  std::string cache = "temp";
  uint64_t cache_size = uint64_t{16} << 30;
  /// Options for the roles added with `add_role`, which read them with `RoleContext::option`.
  std::map<std::string, std::string> options = {};
  Security security = {};
  /// Custom update rules for key-value tables, by name.
  PushRules rules = {};
  /// Gives access to the rows of key-value tables whose rule is "hosted", which the program keeps.
  HostedRows hosted = {};
};

}  // namespace troupe
