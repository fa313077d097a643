#pragma once

#include <memory>

#include "messages/wire.pb.h"
#include "runtime/data/input/batch_maker.hpp"
#include "runtime/host/host.hpp"
#include "runtime/job/stages/rate_schedule.hpp"

namespace troupe {

/// Consecutive batches of a window that have not been parsed yet.
struct Slice {
  pb::Lease lease;
  std::shared_ptr<const Window> window;
  uint32_t first;
  uint32_t count;
  /// The time that it took to read the whole window, not only this slice.
  Seconds time_to_read;
  /// The batches of the task over which the learning rate falls, if the slice is near them.
  Cooling cooling = {};

  /// The index in the task of the slice's first batch.
  uint32_t first_batch() const { return window->first_batch + first; }
  /// Removes and returns the slice's first `batches` batches, or all of them if it has fewer.
  Slice take(uint32_t batches);
};

/// Parses slices into parcels. A feeder does this on other threads than those that read its tasks.
/// Not thread-safe.
class ParcelMaker {
 public:
  ParcelMaker(const Host& host, const pb::Job& job);
  pb::Parcel pack(const Slice& slice);

 private:
  const Clock& clock_;
  BatchMaker maker_;
  /// A copy of the job without its dictionary, which can be large.
  pb::Job job_;
};

}  // namespace troupe
