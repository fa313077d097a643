#pragma once

#include <functional>
#include <string>

#include "messages/wire.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// Some users, as a model that recommends items sees them after their last events.
struct UserBatch {
  /// Each user as it was first written.
  std::vector<std::string> names;
  /// A record for each user. Its history slot has the user's items, the oldest first, and its item
  /// slot is empty. The user's features are those of the last event.
  pb::Batch records;
};

/// Reads the events in the `test` files of a job that was resolved from a saved model, and visits
/// each user once, in the order of their names. Rows that have a history of their own work too. The
/// events are sorted on disk under $TMPDIR, so the memory is bounded. Throws at a bad row, unless
/// the job skips those.
void for_each_user_batch(const Host& host, const pb::Job& job,
                         const std::function<void(const UserBatch&)>& visit);

}  // namespace troupe
