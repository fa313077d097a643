#pragma once

#include <optional>

#include "messages/job.pb.h"

namespace troupe {

/// What a job takes from the one that trained its starting model: graph, input description,
/// optimiser and batching. A pipe command is code, so it is never taken from a model.
pb::Job inheritance(const pb::Job& parent);

/// Throws unless `job` gives the model the slots that it was trained on. Warns of what it drops.
void reconcile_with_parent(pb::Job& job, const pb::Job& parent);

inline constexpr const char* kNoLastJob =
    "--continue: the shards hold no finished job's tables, because the last job failed, a shard or "
    "the master was lost, or there was no job\n  train on from a saved model with --init-from";

/// Throws unless `job` can go on with the tables that `last` left in the shards' memory. Both
/// inputs must be frozen.
void require_continuable(const pb::Job& job, const std::optional<pb::Job>& last);

}  // namespace troupe
