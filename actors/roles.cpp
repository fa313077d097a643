#include "actors/roles.hpp"

#include "actors/supervision/supervisor.hpp"
#include "runtime/cache/cache.hpp"
#include "runtime/cluster/roster.hpp"
#include "runtime/storage/ledger.hpp"

namespace troupe {
namespace {

template <class Role>
ChildSpec role(std::string name, Role (*spawn)(const std::shared_ptr<Node>&),
               const std::shared_ptr<Node>& node) {
  return {std::move(name), [spawn, node] {
            const Role started = spawn(node);
            node->board.install(started);
            return caf::actor_cast<caf::actor>(started);
          }};
}

/// The member is last, so whichever role dies, the node leaves the cluster and joins it anew. To
/// the others that is the same as a new process. The member has a tree of its own for each job.
SupervisorSpec tree_of(const std::shared_ptr<Node>& node) {
  SupervisorSpec tree{"node", Strategy::kRestForOne};
  if (!node->settings.master) {
    tree.children.push_back(role("task master", spawn_task_master, node));
    tree.children.push_back(role("key-value directory", spawn_kv_directory, node));
    tree.children.push_back(role("master", spawn_master, node));
  }
  if (has_role(node->settings.info, pb::SHARD)) {
    tree.children.push_back(role("shard", spawn_shard, node));
    tree.children.push_back(role("key-value shard", spawn_kv_shard, node));
  }
  if (node->settings.cache) tree.children.push_back(role("cache", spawn_cache, node));
  tree.children.push_back(role("member", spawn_member, node));
  return tree;
}

}  // namespace

Roles::Roles(caf::actor_system& system, const Host& host, Threads threads,
             const NodeSettings& settings, Transport* transport)
    : node_(new Node{system, host, threads, settings,
                     Switchboard(system, transport, settings.info.id(), settings.master)}) {
  if (!settings.master) {
    if (!settings.state.empty()) {
      node_->ledger = std::make_shared<Ledger>(host.disk, settings.state, settings.info.id());
    }
    node_->scribe = node_->spawn_worker();
  }
  root_ = supervise(system, tree_of(node_));
  root_->attach_functor([&system, on_exit = settings.on_exit](const caf::error& reason) {
    if (reason != caf::exit_reason::user_shutdown) on_exit(to_message(system, reason));
  });
  if (transport != nullptr) node_->board.serve();
}

Roles::~Roles() { shut_down(root_); }

Chore scribe_chore(const Node& node, std::function<void()> work) {
  return {[work = std::move(work), ledger = node.ledger] {
    if (work) work();
    if (ledger) ledger->commit();
  }};
}

void NodeSettings::keep_cache(std::shared_ptr<Cache> opened) {
  if (!has_role(info, pb::CACHE)) info.add_roles(pb::CACHE);
  info.set_cache_id(opened->id());
  cache = std::move(opened);
}

NodeSettings lone_node() {
  NodeSettings settings;
  for (const pb::Role role : {pb::MASTER, pb::SHARD, pb::FEEDER, pb::TRAINER}) {
    settings.info.add_roles(role);
  }
  settings.allows_pipe = [](const std::string&) { return true; };
  settings.one_job = true;
  return settings;
}

}  // namespace troupe
