#pragma once

// How many batches make one update: troupe's own choices, and its warnings about the user's.

#include <string>
#include <vector>

#include "messages/plan.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// In sync mode, only the runs of one step can be computed at the same time. If the user has not
/// set --sync-batches, this gives a large job larger steps, so that it can use more threads. The
/// choice follows from the job and its files alone, so the model's bits still do too.
void choose_sync_batches(const Host& host, pb::Plan& plan);

/// For a job whose shards are on other nodes than its trainers. If the user has not set
/// --dense-every, this lets a large job exchange large dense parameters less often. `threads` is
/// the number of threads that its trainers are expected to have in all.
void choose_dense_every(const Host& host, pb::Plan& plan, uint64_t threads);

/// Returns a warning for each setting about concurrency that is likely to make the model worse.
std::vector<std::string> advice_on_concurrency(const Host& host, const pb::Plan& plan);

}  // namespace troupe
