#pragma once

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

  /// Why the node can never join, if so.
  std::optional<std::string> objection(const pb::NodeInfo& node) const;
  /// Another node that holds this one's rank.
  const pb::NodeInfo* rival_of(const pb::NodeInfo& node) const;
  void add(const pb::NodeInfo& node) { nodes_[id_of(node)] = node; }
  void remove(NodeId id) { nodes_.erase(id); }

  const std::map<NodeId, pb::NodeInfo>& nodes() const { return nodes_; }
  uint32_t shard_count() const { return shards_; }
  void set_shard_count(uint32_t shards) { shards_ = shards; }
  /// A shard of a higher rank holds nothing, until the count is raised.
  bool is_spare(const pb::NodeInfo& node) const {
    return has_role(node, pb::SHARD) && node.rank() >= shards_;
  }
  bool holds_partitions(const pb::NodeInfo& node) const {
    return has_role(node, pb::SHARD) && node.rank() < shards_;
  }
  /// Shards come by rank, without the spares.
  std::vector<pb::NodeInfo> with(pb::Role role) const;
  /// What a job that wants `workers` feeders and trainers, and at least `shards`, lacks, in
  /// words. Empty if nothing.
  std::string missing(uint32_t workers, uint32_t shards = 0) const;

 private:
  std::string cluster_;
  uint32_t shards_;
  std::map<NodeId, pb::NodeInfo> nodes_;
};

}  // namespace troupe
