#pragma once

// This folder shows a cluster's status: as text for `troupe status`, as JSON, as Prometheus
// metrics, and as a web page that --http serves. Every view is made from the ClusterStatus that the
// master sends, and nothing here changes the cluster.

#include "apps/cli/terminal/json.hpp"
#include "messages/cluster.pb.h"

namespace troupe::cli {

using NodeStatus = pb::ClusterStatus::Node;

/// Returns the master first, then the shards by rank, and then the other nodes.
std::vector<const NodeStatus*> nodes_in_order(const pb::ClusterStatus& status);

/// Returns "finished", "failed" or "cancelled".
std::string outcome_name(pb::EndedJob::Outcome outcome);
/// Returns the job that ended last, or null if there is none or another job has started since.
const pb::EndedJob* last_result(const pb::ClusterStatus& status);

/// Returns the object that `troupe status --json` prints, and that the status page reads.
Json status_as_json(const pb::ClusterStatus& status);
std::string status_as_text(const pb::ClusterStatus& status);
/// Returns the status in Prometheus's text format. If `only` is given, the result has only the
/// series of the node at that address.
std::string status_as_metrics(const pb::ClusterStatus& status, const std::string& only = "");

}  // namespace troupe::cli
