#pragma once

#include "messages/job.pb.h"

namespace troupe {

/// Moves the job's `dim`, `hidden`, `negatives`, `window` and `kept_negatives` into its graph.
/// Throws a UsageError if the graph has no table or layer that one of them applies to.
void move_flags_into_graph(pb::Job& job);

/// Whether --dim sets the width of the graph's first table.
bool follows_dim(const pb::Graph& graph);

}  // namespace troupe
