#pragma once

// A cluster's health, for each of its readers.

#include "apps/cli/terminal/json.hpp"
#include "messages/cluster.pb.h"

namespace troupe::cli {

using NodeStatus = pb::ClusterStatus::Node;

/// The master first, then the shards by rank, and then the others.
std::vector<const NodeStatus*> nodes_in_order(const pb::ClusterStatus& status);

/// For `troupe status --json` and for the page.
Json status_as_json(const pb::ClusterStatus& status);
std::string status_as_text(const pb::ClusterStatus& status);
/// Prometheus's text format. With `only`, just the series of the node at that address.
std::string status_as_metrics(const pb::ClusterStatus& status, const std::string& only = "");

}  // namespace troupe::cli
