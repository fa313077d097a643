#pragma once

#include "actors/node/node.hpp"
#include "runtime/master/cluster/health.hpp"
#include "runtime/master/cluster/job_record.hpp"
#include "runtime/master/cluster/roster.hpp"

namespace troupe {

/// Adds which node a message is from, unless there is only one.
std::string with_origin(const std::string& message, const pb::NodeInfo& node);

/// What a master keeps from one job to the next: who its nodes are, and what its shards hold. It
/// runs in the master's turns.
class Membership {
 public:
  struct News {
    std::function<void(const pb::NodeInfo&)> joined;
    std::function<void(const pb::NodeInfo&, const std::string& reason)> left;
  };

  Membership(Master::pointer self, Node& node, News news);

  void admit(const pb::NodeInfo& node, const caf::actor& handle, Promise<pb::Welcome> welcome);
  void remove(NodeId id, const std::string& reason);
  std::optional<NodeId> find(const caf::actor_addr& handle) const;
  const Roster& roster() const { return roster_; }
  /// Puts it in the ledger too. The shards that become spares drop their tables.
  void set_shard_count(uint32_t shards);
  template <class Role>
  Role reach(NodeId node) const {
    return caf::actor_cast<Role>(handles_.at(node));
  }

  const google::protobuf::RepeatedPtrField<pb::CacheAddress>& caches() const { return caches_; }

  /// The job whose finished tables another could go on from.
  std::optional<pb::Job> last_job() const;
  /// What --continue is resolved against: that one, or such a job that can be resumed.
  std::optional<pb::Job> parent_job() const;

  /// Set if the master keeps state.
  std::optional<JobRecord> record;
  /// If it does not: the job whose finished tables are in the shards' memory.
  std::optional<pb::Job> tables;
  /// Set from when the shards have a job's tables, until they take others or one is lost.
  std::optional<pb::Live> live;
  Health health;

 private:
  void list_servers();
  void list_caches();

  Master::pointer self_;
  Node& node_;
  News news_;
  Roster roster_;
  google::protobuf::RepeatedPtrField<pb::CacheAddress> caches_;
  std::map<NodeId, caf::actor> handles_;
  std::map<caf::actor_id, NodeId> ids_;
};

}  // namespace troupe
