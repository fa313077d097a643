#include "actors/node/node_settings.hpp"

#include <fmt/format.h>

#include "actors/node/custom_roles.hpp"
#include "runtime/data/cache/cache.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe {
namespace {

constexpr std::array kBuiltInRoles{pb::MASTER, pb::SHARD, pb::FEEDER, pb::TRAINER, pb::CACHE};

}  // namespace

std::vector<std::string> all_role_names() {
  std::vector<std::string> names;
  std::ranges::transform(kBuiltInRoles, std::back_inserter(names), role_name);
  std::ranges::transform(own_roles(), std::back_inserter(names), &OwnRole::name);
  return names;
}

void NodeSettings::take_role(const std::string& name) {
  if (std::ranges::count(all_role_names(), name) == 0) {
    throw UsageError("there is no role {}\n  choose from {}", quote(name),
                     fmt::join(all_role_names(), ", "));
  }
  if (std::ranges::count(role_names(info), name) > 0) return;
  const auto* role = std::ranges::find(kBuiltInRoles, name, role_name);
  role == kBuiltInRoles.end() ? info.add_own_roles(name) : info.add_roles(*role);
}

void NodeSettings::check_master() const {
  if (has_role(info, pb::MASTER) == master.has_value())
    throw UsageError(
        "a node must either be the master or join one\n  pass --role master or --master HOST:PORT, "
        "but not both");
}

void NodeSettings::keep_cache(std::shared_ptr<Cache> opened) {
  if (!has_role(info, pb::CACHE)) info.add_roles(pb::CACHE);
  info.set_cache_id(opened->id());
  cache = std::move(opened);
}

NodeSettings settings_of(const NodeConfig& config) {
  NodeSettings settings;
  if (config.roles.empty()) throw UsageError("a node needs a role");
  for (const std::string& role : config.roles) settings.take_role(role);
  if (!config.master.empty()) settings.master = Address::parse(config.master);
  settings.check_master();
  settings.info.set_rank(config.rank);
  settings.info.set_machine(config.rank);
  settings.shards = config.shards;
  settings.threads = config.threads;
  settings.state = config.state;
  settings.train.Assign(config.train.begin(), config.train.end());
  settings.allows_pipe = [only = config.allowed_pipes](const std::string& command) {
    return std::ranges::count(only, command) > 0;
  };
  settings.options = config.options;
  settings.push_rules = config.rules;
  settings.hosted_rows = config.hosted;
  return settings;
}

}  // namespace troupe
