#include "runtime/master/cluster/roster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "runtime/base/error.hpp"

namespace troupe {

std::optional<std::string> Roster::objection(const pb::NodeInfo& node) const {
  if (node.cluster() != cluster_) {
    return fmt::format(
        "it belongs to cluster {}, and this master's is {}\n  check --master and --cluster",
        quote(node.cluster()), quote(cluster_));
  }
  if (nodes_.size() >= kMaxNodes) return fmt::format("the cluster has {} nodes already", kMaxNodes);
  return std::nullopt;
}

const pb::NodeInfo* Roster::rival_of(const pb::NodeInfo& node) const {
  if (!has_role(node, pb::SHARD)) return nullptr;
  for (const auto& [id, other] : nodes_) {
    if (id != id_of(node) && has_role(other, pb::SHARD) && other.rank() == node.rank()) {
      return &other;
    }
  }
  return nullptr;
}

std::vector<pb::NodeInfo> Roster::with(pb::Role role) const {
  std::vector<pb::NodeInfo> found;
  for (const auto& [id, node] : nodes_) {
    if (has_role(node, role) && (role != pb::SHARD || !is_spare(node))) found.push_back(node);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& a, const auto& b) { return a.rank() < b.rank(); });
  return found;
}

std::string Roster::missing(uint32_t workers, uint32_t shards) const {
  constexpr size_t kMaxNamed = 8;
  std::set<uint32_t> ranks;
  for (uint32_t rank = 0; rank < std::max(shards_, shards); ++rank) ranks.insert(rank);
  std::map<int, size_t> present;
  for (const auto& [id, node] : nodes_) {
    if (has_role(node, pb::SHARD)) ranks.erase(node.rank());
    for (const int role : node.roles()) ++present[role];
  }
  std::vector<std::string> parts;
  if (ranks.size() > kMaxNamed) {
    parts.push_back(fmt::format("{} shards", ranks.size()));
  } else {
    for (const uint32_t rank : ranks) parts.push_back(fmt::format("shard {}", rank));
  }
  for (const pb::Role role : {pb::FEEDER, pb::TRAINER}) {
    const size_t lacking = workers - std::min<size_t>(present[role], workers);
    if (lacking == 1) parts.push_back("a " + role_name(role));
    if (lacking > 1) parts.push_back(fmt::format("{} {}s", lacking, role_name(role)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace troupe
