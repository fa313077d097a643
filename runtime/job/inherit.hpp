#pragma once

#include <optional>

#include "messages/job.pb.h"

namespace troupe {

/// Returns the settings that a job inherits from `parent`, the job that trained its starting model.
/// They include the graph, the input description, the optimisers and the batching. Pipe and storage
/// commands are code, so they are never taken from a model.
pb::Job inheritance(const pb::Job& parent);

/// Fills in the job's unknown float widths from `parent`, and throws unless the job then reads its
/// input as the model was trained to, apart from columns that it has added. Warns if the parent's
/// pipe command or optimiser state is dropped.
void reconcile_with_parent(pb::Job& job, const pb::Job& parent);

/// Throws unless the model that a shard has loaded, whose input is `loaded`, gives its weights the
/// same meaning as the model with which `job` was resolved. Another job may have replaced that one.
void require_same_reading(const pb::Job& job, const pb::Input& loaded);

inline constexpr const char* kNoLastJob =
    "--continue: the shards hold no finished job's tables, because the last job failed, a shard or "
    "the master was lost, or there was no job\n  start from a saved model with --init-from";

/// Throws unless `job` can continue with the tables that `last` left in the shards' memory. The
/// classes and float widths of both jobs must already be known.
void require_continuable(const pb::Job& job, const std::optional<pb::Job>& last);

}  // namespace troupe
