#pragma once

#include <algorithm>

#include "messages/plan.pb.h"

namespace troupe {

/// Counts one more batch, between whose pull and push `others` other runs were applied.
inline void add_staleness(pb::Staleness& all, uint32_t others) {
  all.set_batches(all.batches() + 1);
  all.set_sum(all.sum() + others);
  all.set_highest(std::max(all.highest(), others));
}

/// Counts the batches of `more`.
inline void add_staleness(pb::Staleness& all, const pb::Staleness& more) {
  all.set_batches(all.batches() + more.batches());
  all.set_sum(all.sum() + more.sum());
  all.set_highest(std::max(all.highest(), more.highest()));
}

/// The mean staleness of the batches, or 0 if there are none.
inline double mean_of(const pb::Staleness& all) {
  return static_cast<double>(all.sum()) / static_cast<double>(std::max<uint64_t>(all.batches(), 1));
}

}  // namespace troupe
