#include "actors/node/node.hpp"

#include "actors/node/custom_roles.hpp"
#include "actors/node/shard_threads.hpp"
#include "actors/remoting/role_proxy.hpp"
#include "runtime/data/cache/cache.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/storage/ledger.hpp"

namespace troupe {
namespace {

/// Describes a built-in role to its supervisor. Each time the role starts, it is installed in the
/// node's switchboard.
///
/// The node first closes its connections. A client may have connected while the roles were being
/// stopped, and would wait for ever for a role that took its request and then ended.
template <class Role>
ChildSpec role(std::string name, Role (*spawn)(const std::shared_ptr<Node>&),
               const std::shared_ptr<Node>& node) {
  return {std::move(name), [spawn, node] {
            node->board.hang_up_on_all();
            const Role started = spawn(node);
            node->board.install(started);
            return caf::actor_cast<caf::actor>(started);
          }};
}

/// Returns the supervisor of the node's custom roles. A custom role that ends is restarted alone,
/// so it disturbs no job.
ChildSpec own_subtree(const std::shared_ptr<Node>& node) {
  SupervisorSpec tree{"own roles", Strategy::kOneForOne};
  for (const OwnRole& own : own_roles()) {
    if (std::ranges::count(node->settings.info.own_roles(), own.name) == 0) continue;
    tree.children.push_back({own.name, [own, node] {
                               caf::actor started = own.spawn(RoleContext(node));
                               if (!started) return started;
                               node->board.install(own.protocol,
                                                   make_role_proxy(own.name, started));
                               return started;
                             }});
  }
  return subtree(node->system, node->shown(std::move(tree)));
}

/// Answers a CacheGet from memory on the network's thread, which saves two thread wake-ups and a
/// copy. Returns false if the request has to go to an actor.
bool answer_from_cache(Cache& cache, const Arrival& arrival, Link& link) {
  if (arrival.type != pb::CacheGet::descriptor()->full_name()) return false;
  google::protobuf::Arena arena;
  auto& request = *google::protobuf::Arena::CreateMessage<pb::CacheGet>(&arena);
  arrival.parse(request);
  return cache.get_at_once(request, [&](const auto& values) { link.reply(arrival.call, values); });
}

/// Passes a PushPull from the network's thread to the shard's threads. Returns false for any other
/// request.
bool pass_to_shard(const Node::ShardSlot& shard, const Arrival& arrival,
                   const std::shared_ptr<Link>& link) {
  if (arrival.type != pb::PushPull::descriptor()->full_name()) return false;
  ShardRequest request;
  arrival.parse(request);
  serve_on(shard.load(), std::move(request), [link, call = arrival.call](ShardAnswer answer) {
    auto* reply = std::get_if<ShardReply>(&answer);
    reply != nullptr ? link->reply(call, reply->head, std::move(reply->payload))
                     : link->refuse(call, std::get<Refusal>(answer));
  });
  return true;
}

/// Returns the node's supervision tree. The member comes after the other built-in roles, so it is
/// restarted whenever one of them dies. The node then leaves the cluster and joins it again, which
/// other nodes cannot tell from a new process. The member has its own tree for each job.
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
  if (!node->settings.info.own_roles().empty()) tree.children.push_back(own_subtree(node));
  return tree;
}

}  // namespace

SupervisorSpec Node::shown(SupervisorSpec spec) const {
  for (const ChildSpec& child : spec.children) tree->add(spec.name, child.name);
  spec.on_failure = [tree = tree, name = spec.name](const auto& child, const auto& why) {
    tree->note_failure(name, child, why);
  };
  return spec;
}

Roles::Roles(caf::actor_system& system, const Host& host, Threads threads,
             const NodeSettings& settings, Transport* transport,
             std::function<Worker()> training_workers)
    : node_(new Node{system, host, threads, settings,
                     Switchboard(system, transport, settings.info.id(), settings.master)}) {
  node_->training_workers = std::move(training_workers);
  if (!settings.master) {
    if (!settings.state.empty()) {
      node_->ledger = std::make_shared<Ledger>(host.disk, settings.state, settings.info.id());
    }
    node_->ledger_writer = node_->spawn_worker();
  }
  // The writer cannot be left to end with the Node. CAF keeps the arguments of a role that threw as
  // it started, and so the Node, for as long as one of that role's timers is pending.
  const auto end_writer = [writer = caf::actor_cast<caf::actor>(node_->ledger_writer)] {
    if (writer) shut_down(writer);
  };
  try {
    root_ = supervise(system, node_->shown(tree_of(node_)));
  } catch (const std::exception&) {
    end_writer();
    throw;
  }
  root_->attach_functor(end_writer);
  root_->attach_functor([&system, on_exit = settings.on_exit](const caf::error& reason) {
    if (reason != caf::exit_reason::user_shutdown) on_exit(to_message(system, reason));
  });
  if (transport == nullptr) return;
  node_->board.serve([weak = std::weak_ptr(settings.cache), shard = node_->shard](
                         const Arrival& arrival, const std::shared_ptr<Link>& link) {
    if (pass_to_shard(*shard, arrival, link)) return true;
    const auto cache = weak.lock();
    return cache && answer_from_cache(*cache, arrival, *link);
  });
}

std::vector<caf::actor> Roles::actors() const {
  auto actors =
      std::apply([this]<class... Role>(
                     const Role&...) { return std::vector{board().installed(typeid(Role))...}; },
                 Protocols());
  for (const OwnRole& own : own_roles())
    actors.push_back(role_behind(board().installed(own.protocol)));
  return actors;
}

Roles::~Roles() { shut_down(root_); }

Chore ledger_chore(const Node& node, std::function<void()> work) {
  return {[work = std::move(work), ledger = node.ledger] {
    if (work) work();
    if (ledger) ledger->commit();
  }};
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
