#pragma once

#include <cmath>

#include "messages/graph.pb.h"

namespace troupe {

/// The facts that decide whether a row has expired. They change only when the row is updated.
struct RowActivity {
  /// The partition's clock, which counts records, at the row's last update.
  uint64_t updated = 0;
  /// Downpour's score of the row's shows and clicks, as of that update.
  float score = 0;
};

/// Decides when sparse rows expire. The answer depends only on a row's RowActivity and the clock.
/// So results do not depend on when a row's memory is freed, and a checkpoint need not list the
/// rows that have expired.
class Expiry {
 public:
  Expiry(uint64_t evict_after, pb::Optimizer optimizer)
      : max_age_(evict_after), downpour_(std::move(optimizer)) {}

  bool is_on() const { return max_age_ > 0 || downpour_.shrink_every() > 0; }

  bool has_expired(RowActivity row, uint64_t clock) const {
    if (max_age_ > 0 && clock > row.updated && clock - row.updated >= max_age_) return true;
    return shrinks(row, clock) > 0 && score_at(row, clock) < downpour_.delete_threshold();
  }

  RowActivity after_update(RowActivity row, uint64_t clock, float shows, float clicks) const {
    return {clock, score_at(row, clock) + downpour_.nonclk_coeff() * (shows - clicks) +
                       downpour_.click_coeff() * clicks};
  }

 private:
  /// Returns how many multiples of `shrink_every` the clock has reached since the row's last
  /// update. The score decays once for each.
  uint64_t shrinks(RowActivity row, uint64_t clock) const {
    const uint64_t every = downpour_.shrink_every();
    return every == 0 || clock < row.updated ? 0 : clock / every - row.updated / every;
  }
  float score_at(RowActivity row, uint64_t clock) const {
    const auto times = static_cast<float>(shrinks(row, clock));
    return times == 0 ? row.score : row.score * std::pow(downpour_.show_click_decay_rate(), times);
  }

  uint64_t max_age_;
  pb::Optimizer downpour_;
};

}  // namespace troupe
