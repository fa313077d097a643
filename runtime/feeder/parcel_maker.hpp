#pragma once

// A feeder's second step, on other threads than the first: from slices of windows to parcels.

#include <memory>

#include "messages/wire.pb.h"
#include "runtime/data/input/batch_maker.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// Consecutive batches of a window, not yet parsed.
struct Slice {
  pb::Lease lease;
  std::shared_ptr<const Window> window;
  uint32_t first;
  uint32_t count;
  /// For the whole window.
  Seconds time_to_read;

  /// Its place in the task.
  uint32_t first_batch() const { return window->first_batch + first; }
  /// Splits off the first `batches`, or all if it has fewer.
  Slice take(uint32_t batches);
};

/// Not thread-safe.
class ParcelMaker {
 public:
  ParcelMaker(const Host& host, const pb::Job& job);
  pb::Parcel pack(const Slice& slice);

 private:
  const Clock& clock_;
  BatchMaker maker_;
  /// Without its dictionary.
  pb::Job job_;
};

}  // namespace troupe
