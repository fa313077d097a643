#include "actors/roles/master/membership.hpp"

#include <spdlog/spdlog.h>

namespace troupe {
namespace {

constexpr const char* kShardCountKey = "shards";

}  // namespace

std::string with_origin(const std::string& message, const pb::NodeInfo& node) {
  return node.address().empty() ? message : fmt::format("{}\n  from {}", message, node_name(node));
}

Membership::Membership(Master::pointer self, Node& node, News news)
    : health(node.host.clock),
      self_(self),
      node_(node),
      news_(std::move(news)),
      roster_(node.settings.info.cluster(), node.settings.shards) {
  if (node.ledger) record.emplace(*node.ledger);
  if (pb::ShardCount count; node.ledger && node.ledger->get(kShardCountKey, count)) {
    count.started_with() == node.settings.shards ? roster_.set_shard_count(count.now())
                                                 : node.ledger->erase(kShardCountKey);
  }
  list_servers();  // After a restart of this actor alone, the directory has the last one's.
}

void Membership::admit(const pb::NodeInfo& node, const caf::actor& handle,
                       Promise<pb::Welcome> welcome) {
  const auto turn_away = [=](const std::string& why) {
    spdlog::warn("refused {}: {}", node_name(node), why);
    pb::Welcome refusal;
    refusal.set_refusal(why);
    deliver(welcome)(refusal);
  };
  if (const auto objection = roster_.objection(node)) return turn_away(*objection);
  if (const pb::NodeInfo* rival = roster_.rival_of(node)) {
    // If the rival's machine has died, this fails when its silence is noticed.
    return ask(
        self_, reach<Member>(id_of(*rival)), pb::Describe(),
        [=, name = node_name(*rival)](const pb::Doing&) {
          turn_away(fmt::format("{} is running already\n  give each shard its own --rank", name));
        },
        [=, this, id = id_of(*rival), asked = handles_.at(id_of(*rival))](const std::string& why) {
          if (find(asked.address())) remove(id, why);
          admit(node, handle, welcome);
        });
  }
  remove(id_of(node), "it has connected anew");
  roster_.add(node);
  self_->monitor(handles_[id_of(node)] = handle);
  ids_[handle.id()] = id_of(node);
  pb::Welcome welcomed;
  welcomed.set_state(node_.settings.state);
  welcome.deliver(welcomed);
  if (roster_.holds_partitions(node)) list_servers();
  if (roster_.is_spare(node)) {
    spdlog::warn(
        "{} is a spare, since the cluster has {} shards and ranks count from 0\n  troupe resize "
        "gives it partitions",
        node_name(node), roster_.shard_count());
  }
  if (has_role(node, pb::CACHE)) list_caches();
  news_.joined(node);
}

void Membership::remove(NodeId id, const std::string& reason) {
  const auto handle = handles_.extract(id);
  if (!handle) return;
  ids_.erase(handle.mapped().id());
  const pb::NodeInfo node = roster_.nodes().at(id);
  roster_.remove(id);
  health.note_departure(node, reason);
  if (roster_.holds_partitions(node)) {
    tables.reset();
    live.reset();
    list_servers();
  }
  if (has_role(node, pb::CACHE)) list_caches();
  news_.left(node, reason);
}

std::optional<NodeId> Membership::find(const caf::actor_addr& handle) const {
  const auto found = ids_.find(handle.id());
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

void Membership::set_shard_count(uint32_t shards) {
  for (const pb::NodeInfo& shard : roster_.with(pb::SHARD)) {
    if (shard.rank() >= shards) tell(self_, reach<Shard>(id_of(shard)), pb::DropTables());
  }
  roster_.set_shard_count(shards);
  pb::ShardCount count;
  count.set_started_with(node_.settings.shards);
  count.set_now(shards);
  node_.ledger->put(kShardCountKey, count);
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
  tell(self_, node_.board.installed<KvDirectory>(), std::move(servers));
}

}  // namespace troupe
