#pragma once

// How nodes and their roles are named, and how a client finds them through the master.

#include <string>
#include <vector>

#include "messages/cluster.pb.h"
#include "runtime/base/ids.hpp"

namespace troupe {

inline NodeId id_of(const pb::NodeInfo& node) { return NodeId{node.id()}; }
bool has_role(const pb::NodeInfo& node, pb::Role role);
/// Such as "feeder".
std::string role_name(pb::Role role);
std::vector<std::string> role_names(const pb::NodeInfo& node);
/// Such as "shard 1 at 10.0.0.7:7001 (pid 412 on rack3)".
std::string node_name(const pb::NodeInfo& node);

/// "idle", "waiting" or "running", as users and their scripts see it.
std::string state_name(pb::ClusterStatus::State state);
/// The name of the role that holds a job back. It is empty until that has been measured.
std::string bottleneck_name(const pb::Status& job);

pb::StatusRequest request_for_nodes();
pb::StatusRequest request_for_health();
/// From the answer to either.
std::vector<pb::NodeInfo> nodes_with(const std::string& role, const pb::ClusterStatus& status);

}  // namespace troupe
