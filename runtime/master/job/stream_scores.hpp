#pragma once

#include <deque>

#include "messages/state.pb.h"
#include "runtime/metrics/metrics.hpp"

namespace troupe {

/// The scores of all of a stream's records, and of its latest ones. The latest are kept in parts
/// of an eighth of the window, and the oldest part is dropped whole. Not thread-safe.
class StreamScores {
 public:
  /// `window` is about how many records `recent` covers.
  explicit StreamScores(uint64_t window);

  /// Adds one report. A report is never divided between parts, so large ones widen the window.
  void add(const pb::MetricSums& sums);
  pb::Scores recent() const;
  pb::Scores all() const { return all_.scores(); }

  /// Writes `scored` and `recent`, and leaves the other fields alone.
  void save(pb::StreamProgress& progress) const;
  /// Replaces all the scores with the saved ones.
  void resume(const pb::StreamProgress& progress);

 private:
  void drop_old_parts();

  uint64_t window_;
  Metrics all_{Metrics::kCoarse};
  /// The oldest comes first.
  std::deque<Metrics> parts_;
};

}  // namespace troupe
