#include "actors/roles.hpp"

namespace troupe {

Roles::Roles(caf::actor_system& system, const Host& host, Threads threads,
             const NodeSettings& settings, Transport* transport)
    : node_(new Node{system,
                     host,
                     threads,
                     settings,
                     Switchboard(system, transport, settings.info.id(), settings.master),
                     {}}) {
  if (!settings.master) {
    directory_.emplace(*node_, spawn_kv_directory(node_));
    master_.emplace(*node_, spawn_master(node_));
  }
  member_.emplace(*node_, spawn_member(node_));
  if (transport != nullptr) node_->board.serve();
}

Roles::~Roles() {
  member_.reset();
  master_.reset();
  directory_.reset();
  node_->board.hang_up_on_all();
}

NodeSettings lone_node() {
  NodeSettings settings;
  for (const pb::Role role : {pb::MASTER, pb::SHARD, pb::FEEDER, pb::TRAINER}) {
    settings.info.add_roles(role);
  }
  settings.allows_pipe = [](const std::string&) { return true; };
  return settings;
}

}  // namespace troupe
