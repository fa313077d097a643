#pragma once

// A feeder's two steps, which run on different threads: from a lease to windows of lines, and from
// slices of those to parcels of batches.

#include <memory>
#include <optional>
#include <variant>

#include "messages/wire.pb.h"
#include "runtime/data/batch_maker.hpp"
#include "runtime/data/task_reader.hpp"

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

/// Not thread-safe. Nothing is opened before the first `read`.
class LeasedTask {
 public:
  using Next = std::variant<Slice, pb::TaskRead>;

  LeasedTask(const Host& host, std::shared_ptr<const pb::Job> job, pb::Lease lease,
             std::stop_token stop)
      : host_(host), job_(std::move(job)), lease_(std::move(lease)), stop_(std::move(stop)) {}

  const pb::Lease& lease() const { return lease_; }
  /// The next window, or at the end what to tell the master, which may be that reading failed. A
  /// scan ends in one call.
  Next read();

 private:
  std::optional<Slice> next_window();

  Host host_;
  std::shared_ptr<const pb::Job> job_;
  pb::Lease lease_;
  std::stop_token stop_;
  std::optional<TaskReader> reader_;
  pb::TaskRead end_;
};

/// Not thread-safe.
class Packer {
 public:
  Packer(const Host& host, const pb::Job& job);
  pb::Parcel pack(const Slice& slice);

 private:
  const Clock& clock_;
  BatchMaker maker_;
  pb::Graph graph_;
  bool profile_;
};

}  // namespace troupe
