#include "runtime/net/node_info.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

namespace troupe {

bool has_role(const pb::NodeInfo& node, pb::Role role) {
  return std::ranges::count(node.roles(), role) > 0;
}

std::string role_name(pb::Role role) { return absl::AsciiStrToLower(pb::Role_Name(role)); }

std::vector<std::string> role_names(const pb::NodeInfo& node) {
  std::vector<std::string> names;
  for (const int role : node.roles()) names.push_back(role_name(static_cast<pb::Role>(role)));
  names.insert(names.end(), node.own_roles().begin(), node.own_roles().end());
  return names;
}

std::string node_name(const pb::NodeInfo& node) {
  std::vector<std::string> roles = role_names(node);
  std::ranges::replace(roles, role_name(pb::SHARD), fmt::format("shard {}", node.rank()));
  if (node.address().empty()) return "this process";
  return fmt::format("{} at {} (pid {} on {})", fmt::join(roles, ","), node.address(), node.pid(),
                     node.host_name());
}

std::string state_name(pb::ClusterStatus::State state) {
  return absl::AsciiStrToLower(pb::ClusterStatus::State_Name(state));
}

std::string bottleneck_name(const pb::Status& job) {
  return job.has_bottleneck() ? role_name(job.bottleneck()) : "";
}

pb::StatusRequest request_for_nodes() {
  pb::StatusRequest request;
  request.set_with_nodes(true);
  return request;
}

pb::StatusRequest request_for_health() {
  pb::StatusRequest request = request_for_nodes();
  request.set_with_health(true);
  return request;
}

std::vector<pb::NodeInfo> nodes_with(const std::string& role, const pb::ClusterStatus& status) {
  std::vector<pb::NodeInfo> nodes;
  for (const auto& node : status.nodes()) {
    if (std::ranges::count(role_names(node.info()), role) > 0) nodes.push_back(node.info());
  }
  return nodes;
}

}  // namespace troupe
