#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "runtime/feeder/parcel_maker.hpp"

namespace troupe {

/// A feeder's runs, from when they are read until a trainer reports them. A lost trainer's are
/// dealt again. In sync mode a step is dealt only when the one before is all reported. Not
/// thread-safe.
class RunDealer {
 public:
  using Trainer = uint64_t;

  explicit RunDealer(const pb::Job& job);

  /// Leaves out what the window's lease says is done.
  void add(Slice window);
  bool has_runs() const;
  /// Up to `runs` runs, and at least one unless there is none.
  std::optional<Slice> deal(Trainer trainer, uint32_t runs);
  /// Returns false if the report is not of anything that the trainer holds.
  [[nodiscard]] bool settle(Trainer trainer, const pb::Report& report);
  void take_back(Trainer trainer);

  /// Windows, or parts of them, that wait to be dealt.
  size_t waiting() const { return waiting_.size(); }

 private:
  struct Dealt {
    Trainer trainer = 0;
    Slice slice;
  };

  uint32_t batches_in_run_;
  /// 0 unless the mode is sync.
  uint32_t batches_in_step_;
  uint64_t reports_ = 0;
  std::deque<Slice> waiting_;
  std::vector<Dealt> dealt_;
};

}  // namespace troupe
