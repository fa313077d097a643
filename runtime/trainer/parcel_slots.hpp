#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace troupe {

/// A trainer's room for parcels. Each thread has the same number of slots, and each slot holds one
/// parcel. The class decides how many slots may be filled, and which one takes the next parcel. It
/// keeps to the lowest threads that it may use, so the others never allocate their buffers. Not
/// thread-safe.
class ParcelSlots {
 public:
  struct Shape {
    uint32_t threads = 1;
    uint32_t slots_each = 1;
    /// Whether each slot of a thread can have a run in flight, as with remote shards. Otherwise a
    /// thread works on one parcel, and its other parcels only wait their turn.
    bool slots_overlap = false;
    /// The memory that the threads' buffers may take, if the process has a budget.
    std::optional<uint64_t> workspace_budget = {};
  };

  ParcelSlots() = default;
  explicit ParcelSlots(Shape shape);

  size_t size() const { return filled_.size(); }
  size_t filled() const { return filled_count_; }
  uint32_t thread_of(size_t slot) const;
  /// The most runs that all the threads can have in flight.
  uint32_t most_runs() const;
  /// How many runs the memory budget leaves room for. It is `most_runs` if there is no budget.
  uint32_t affordable_runs() const;
  /// How many slots may be filled now.
  size_t usable() const;

  /// Limits the runs in flight, or with nullopt lifts the limit.
  void allow(std::optional<uint32_t> runs) { allowance_ = runs; }
  /// Notes how much memory one run has needed.
  void note_workspace(uint64_t bytes);
  /// Fills a slot of the least busy thread, and returns its number. One slot must be free. If the
  /// limit has just fallen, it may be a slot beyond the usable ones.
  size_t fill();
  void release(size_t slot);

 private:
  Shape shape_;
  std::optional<uint32_t> allowance_;
  uint64_t workspace_bytes_ = 0;
  std::vector<bool> filled_;
  size_t filled_count_ = 0;
  std::vector<uint32_t> parcels_of_thread_;
};

}  // namespace troupe
