#pragma once

// This folder holds what a master knows beyond the running job: its nodes and their health, its
// queue of jobs, and the ledger's record of the last job. The classes send nothing. They put
// changes in the ledger, and leave the commit to their callers.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/net/node_info.hpp"

namespace troupe {

/// The nodes of a cluster, as its master knows them. Not thread-safe.
class Roster {
 public:
  static constexpr size_t kMaxNodes = 8192;

  Roster(std::string cluster, uint32_t shards) : cluster_(std::move(cluster)), shards_(shards) {}

  /// The reason to turn the node away, if there is one.
  std::optional<std::string> objection(const pb::NodeInfo& node) const;
  /// Another shard that has the same rank as `node`, or null if there is none.
  const pb::NodeInfo* rival_of(const pb::NodeInfo& node) const;
  void add(const pb::NodeInfo& node) { nodes_[id_of(node)] = node; }
  void remove(NodeId id) { nodes_.erase(id); }

  const std::map<NodeId, pb::NodeInfo>& nodes() const { return nodes_; }
  uint32_t shard_count() const { return shards_; }
  void set_shard_count(uint32_t shards) { shards_ = shards; }
  /// A spare is a shard whose rank is not below the shard count. It holds no partitions.
  bool is_spare(const pb::NodeInfo& node) const {
    return has_role(node, pb::SHARD) && node.rank() >= shards_;
  }
  bool holds_partitions(const pb::NodeInfo& node) const {
    return has_role(node, pb::SHARD) && node.rank() < shards_;
  }
  /// The nodes that have `role`. Shards are in order of rank, and spares are left out.
  std::vector<pb::NodeInfo> with(pb::Role role) const;
  /// Lists the nodes that a job still lacks, such as "shard 1, a feeder", or is empty. The job
  /// needs `workers` feeders, as many trainers, and the larger of `shards` and the shard count.
  std::string missing(uint32_t workers, uint32_t shards = 0) const;

 private:
  std::string cluster_;
  uint32_t shards_;
  std::map<NodeId, pb::NodeInfo> nodes_;
};

}  // namespace troupe
