#pragma once

// These functions name nodes and their roles, and help a client find nodes through the master.

#include <string>
#include <vector>

#include "messages/cluster.pb.h"
#include "runtime/base/ids.hpp"

namespace troupe {

inline NodeId id_of(const pb::NodeInfo& node) { return NodeId{node.id()}; }
bool has_role(const pb::NodeInfo& node, pb::Role role);
/// Returns a role's name as users see it, such as "feeder".
std::string role_name(pb::Role role);
std::vector<std::string> role_names(const pb::NodeInfo& node);
/// Describes a node for messages, such as "shard 1 at 10.0.0.7:7001 (pid 412 on rack3)".
std::string node_name(const pb::NodeInfo& node);

/// Returns "idle", "waiting" or "running", which is how users and their scripts see the state.
std::string state_name(pb::ClusterStatus::State state);
/// Returns the name of the role that limits a job's speed, or "" until that has been measured.
std::string bottleneck_name(const pb::Status& job);

pb::StatusRequest request_for_nodes();
pb::StatusRequest request_for_health();
/// Returns the nodes that have `role`. `status` must be the answer to `request_for_nodes` or
/// `request_for_health`.
std::vector<pb::NodeInfo> nodes_with(const std::string& role, const pb::ClusterStatus& status);

}  // namespace troupe
