#pragma once

#include <span>

#include "runtime/master/cluster/health.hpp"
#include "runtime/master/cluster/job_record.hpp"
#include "runtime/master/cluster/roster.hpp"
#include "runtime/master/control/master_io.hpp"

namespace troupe {

/// Adds a line that names the node a message came from, unless the node runs with no network.
std::string with_origin(const std::string& message, const pb::NodeInfo& node);

/// What a master keeps from one job to the next: who its nodes are, and what its shards hold.
class Membership {
 public:
  /// The functions to call after a node has joined or left.
  struct Listener {
    std::function<void(const pb::NodeInfo&)> joined;
    std::function<void(const pb::NodeInfo&, const std::string& reason)> left;
  };
  using OnWelcome = std::function<void(pb::Welcome)>;

  Membership(const MasterContext& context, Listener listener);

  /// Lets a node join, or turns it away. If another shard has its rank, that shard is first asked
  /// whether it is alive, and is replaced if it is not.
  void admit(const pb::NodeInfo& node, const std::shared_ptr<Peer>& peer, const OnWelcome& welcome);
  /// Takes a node out of the cluster, and tells the listener. Does nothing if the node is not a
  /// member.
  void remove(NodeId id, const std::string& reason);
  std::optional<NodeId> find(PeerId peer) const;
  const Roster& roster() const { return roster_; }
  /// Sets the number of shards, in the ledger too. Shards that become spares drop their tables.
  void set_shard_count(uint32_t shards);
  const google::protobuf::RepeatedPtrField<pb::CacheAddress>& caches() const { return caches_; }

  /// Returns the connection to a node. Throws if the node is not a member.
  Peer& reach(NodeId node) const { return *peers_.at(node); }
  /// Sends `request` to each of `nodes`, of which there is at least one. When all have answered,
  /// `responder` gets their replies in that order, or else the first refusal with its origin.
  template <class Reply, class Request>
  void ask_all(std::span<const pb::NodeInfo> nodes, const Request& request,
               Responder<std::vector<Reply>> responder) const;

  /// The finished job whose tables another job could go on from.
  std::optional<pb::Job> last_job() const;
  /// The job that --continue takes its settings from. That is `last_job`, unless a job that itself
  /// used --continue has a checkpoint to resume from.
  std::optional<pb::Job> parent_job() const;

  /// The ledger's record of the last job. It is empty if the master keeps no state.
  std::optional<JobRecord> record;
  /// The finished job whose tables are in the shards' memory. This is for a master that keeps no
  /// state.
  std::optional<pb::Job> tables;
  /// The shards from which clients can read the model. It is set once the shards have a job's
  /// tables. It is cleared when they are asked to take other tables, or when a shard is lost.
  std::optional<pb::Live> live;
  Health health;

 private:
  void list_servers();
  void list_caches();

  const MasterContext& context_;
  Listener listener_;
  Roster roster_;
  google::protobuf::RepeatedPtrField<pb::CacheAddress> caches_;
  std::map<NodeId, std::shared_ptr<Peer>> peers_;
  std::map<PeerId, NodeId> ids_;
};

template <class Reply, class Request>
void Membership::ask_all(std::span<const pb::NodeInfo> nodes, const Request& request,
                         Responder<std::vector<Reply>> responder) const {
  struct Round {
    Responder<std::vector<Reply>> responder;
    std::vector<Reply> replies;
    size_t left = replies.size();
    std::optional<Refusal> refusal = {};

    void count() {
      if (--left == 0) refusal ? responder.refuse(*refusal) : responder.answer(std::move(replies));
    }
  };
  const auto round =
      std::make_shared<Round>(Round{std::move(responder), std::vector<Reply>(nodes.size())});
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto answer = [round, i](Reply reply) {
      round->replies[i] = std::move(reply);
      round->count();
    };
    const auto refuse = [round, node = nodes[i]](const Refusal& refusal) {
      if (!round->refusal) round->refusal = {with_origin(refusal.message, node), refusal.code};
      round->count();
    };
    reach(id_of(nodes[i])).ask(request, {answer, refuse});
  }
}

}  // namespace troupe
