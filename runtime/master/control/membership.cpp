#include "runtime/master/control/membership.hpp"

#include <spdlog/spdlog.h>

namespace troupe {
namespace {

constexpr const char* kShardCountKey = "shards";

}  // namespace

std::string with_origin(const std::string& message, const pb::NodeInfo& node) {
  return node.address().empty() ? message : fmt::format("{}\n  from {}", message, node_name(node));
}

Membership::Membership(const MasterContext& context, Listener listener)
    : health(context.host.clock),
      context_(context),
      listener_(std::move(listener)),
      roster_(context.own_node.cluster(), context.shards) {
  if (context.ledger) record.emplace(*context.ledger);
  if (pb::ShardCount count; context.ledger && context.ledger->get(kShardCountKey, count)) {
    count.started_with() == context.shards ? roster_.set_shard_count(count.now())
                                           : context.ledger->erase(kShardCountKey);
  }
  // Send the list of servers now: if only the master's actor has restarted, the key-value directory
  // still has the old list.
  list_servers();
}

void Membership::admit(const pb::NodeInfo& node, const std::shared_ptr<Peer>& peer,
                       const OnWelcome& welcome) {
  const auto turn_away = [=](const std::string& why) {
    spdlog::warn("refused {}: {}", node_name(node), why);
    pb::Welcome refusal;
    refusal.set_refusal(why);
    welcome(refusal);
  };
  if (const auto objection = roster_.objection(node)) return turn_away(*objection);
  if (const pb::NodeInfo* rival = roster_.rival_of(node)) {
    const NodeId id = id_of(*rival);
    const auto is_alive = [=, name = node_name(*rival)](const pb::Doing&) {
      turn_away(fmt::format("{} is running already\n  give each shard its own --rank", name));
    };
    // The rival is the shard that already has this rank. If its machine has died, the Describe
    // request below is refused once the rival's silence is noticed.
    const auto is_gone = [=, this, asked = reach(id).id()](const Refusal& refusal) {
      if (find(asked)) remove(id, refusal.message);
      admit(node, peer, welcome);
    };
    return reach(id).ask(pb::Describe(), {is_alive, is_gone});
  }
  remove(id_of(node), "it has connected anew");
  roster_.add(node);
  peers_[id_of(node)] = peer;
  ids_[peer->id()] = id_of(node);
  peer->watch();
  pb::Welcome welcomed;
  welcomed.set_state(context_.state);
  welcome(welcomed);
  if (roster_.holds_partitions(node)) list_servers();
  if (roster_.is_spare(node)) {
    spdlog::warn(
        "{} is a spare, since the cluster has {} shards and ranks count from 0\n  troupe resize "
        "gives it partitions",
        node_name(node), roster_.shard_count());
  }
  if (has_role(node, pb::CACHE)) list_caches();
  listener_.joined(node);
}

void Membership::remove(NodeId id, const std::string& reason) {
  const auto peer = peers_.extract(id);
  if (!peer) return;
  ids_.erase(peer.mapped()->id());
  const pb::NodeInfo node = roster_.nodes().at(id);
  roster_.remove(id);
  health.note_departure(node, reason);
  if (roster_.holds_partitions(node)) {
    tables.reset();
    live.reset();
    list_servers();
  }
  if (has_role(node, pb::CACHE)) list_caches();
  listener_.left(node, reason);
}

std::optional<NodeId> Membership::find(PeerId peer) const {
  const auto found = ids_.find(peer);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

void Membership::set_shard_count(uint32_t shards) {
  for (const pb::NodeInfo& shard : roster_.with(pb::SHARD)) {
    if (shard.rank() >= shards) reach(id_of(shard)).tell(pb::DropTables());
  }
  roster_.set_shard_count(shards);
  pb::ShardCount count;
  count.set_started_with(context_.shards);
  count.set_now(shards);
  context_.ledger->put(kShardCountKey, count);
  live.reset();
  list_servers();
}

std::optional<pb::Job> Membership::last_job() const {
  if (!record || record->finished() == nullptr) return tables;
  return record->job_of(*record->finished());
}

std::optional<pb::Job> Membership::parent_job() const {
  const pb::Checkpoint* checkpoint = record ? record->checkpoint() : nullptr;
  if (checkpoint == nullptr || !checkpoint->progress().job().from_last_job()) return last_job();
  return record->job_of(*checkpoint);
}

void Membership::list_caches() {
  caches_.Clear();
  for (const pb::NodeInfo& node : roster_.with(pb::CACHE)) {
    pb::CacheAddress& cache = *caches_.Add();
    cache.set_id(node.cache_id());
    cache.set_node(node.id());
    cache.set_address(node.address());
  }
}

void Membership::list_servers() {
  pb::KvServers servers;
  servers.set_durable(record.has_value());
  servers.set_count(roster_.shard_count());
  if (roster_.missing(0).empty()) {
    for (pb::NodeInfo& shard : roster_.with(pb::SHARD)) *servers.add_nodes() = std::move(shard);
  }
  context_.io.tell_kv_directory(std::move(servers));
}

}  // namespace troupe
