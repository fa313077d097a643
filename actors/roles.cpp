#include "actors/roles.hpp"

#include <caf/send.hpp>

namespace troupe {

LocalRoles::LocalRoles(caf::actor_system& system, const Host& host, Threads threads)
    : LocalRoles(std::make_shared<Node>(Node{system, host, threads, nullptr})) {}

LocalRoles::LocalRoles(const std::shared_ptr<Node>& node)
    : master_(spawn_master(node)),
      shard_(spawn_shard(node, master_)),
      feeder_(spawn_feeder(node, master_)),
      trainer_(spawn_trainer(node, master_, feeder_)) {}

LocalRoles::~LocalRoles() {
  caf::anon_send_exit(master_, caf::exit_reason::kill);
  caf::anon_send_exit(trainer_, caf::exit_reason::kill);
  caf::anon_send_exit(feeder_, caf::exit_reason::kill);
  caf::anon_send_exit(shard_, caf::exit_reason::kill);
}

}  // namespace troupe
