#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "runtime/feeder/parcel_maker.hpp"

namespace troupe {

/// Deals a feeder's runs to trainers, and tracks each from when it is read until its trainer
/// reports it. The runs of a lost trainer are dealt again. In sync mode, a step is dealt only once
/// all of the previous step has been reported. Not thread-safe.
class RunDealer {
 public:
  using Trainer = uint64_t;

  explicit RunDealer(const pb::Job& job);

  /// Queues a window's batches, except those that its lease lists as done.
  void add(Slice window);
  /// Whether any run can be dealt now. Runs may be waiting even when it returns false.
  bool has_runs() const;
  /// Deals up to `runs` runs to `trainer`, and at least one. In training it deals whole groups of
  /// `dense_every` runs. Returns nothing if none can be dealt now.
  std::optional<Slice> deal(Trainer trainer, uint32_t runs);
  /// Marks the slice that `report` covers as finished. Returns false if `trainer` holds no such
  /// slice.
  [[nodiscard]] bool settle(Trainer trainer, const pb::Report& report);
  /// Puts everything that `trainer` holds back at the front of the queue.
  void take_back(Trainer trainer);

  /// The number of windows, or parts of windows, that are waiting to be dealt.
  size_t waiting() const { return waiting_.size(); }

 private:
  struct Dealt {
    Trainer trainer = 0;
    Slice slice;
  };

  uint32_t batches_in_run_;
  uint32_t batches_in_group_;
  /// The number of batches in a step of sync mode, and 0 in other modes.
  uint32_t batches_in_step_;
  std::deque<Slice> waiting_;
  std::vector<Dealt> dealt_;
};

}  // namespace troupe
