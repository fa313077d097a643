#include "runtime/trainer/parcel_slots.hpp"

#include <algorithm>
#include <tuple>

namespace troupe {
namespace {

/// A trainer may have this many runs in flight however small its budget is, and before it knows how
/// much memory a run needs.
constexpr uint64_t kAlwaysAffordable = 2;

}  // namespace

ParcelSlots::ParcelSlots(Shape shape)
    : shape_(shape),
      filled_(size_t{shape.threads} * shape.slots_each),
      parcels_of_thread_(shape.threads) {}

// Slots are numbered in the order in which a growing limit makes them usable.
uint32_t ParcelSlots::thread_of(size_t slot) const {
  return static_cast<uint32_t>(shape_.slots_overlap ? slot % shape_.threads
                                                    : slot / shape_.slots_each);
}

uint32_t ParcelSlots::most_runs() const {
  return shape_.threads * (shape_.slots_overlap ? shape_.slots_each : 1);
}

uint32_t ParcelSlots::affordable_runs() const {
  if (!shape_.workspace_budget) return most_runs();
  const uint64_t fitting = workspace_bytes_ == 0 ? 0 : *shape_.workspace_budget / workspace_bytes_;
  return static_cast<uint32_t>(
      std::min<uint64_t>(most_runs(), std::max(fitting, kAlwaysAffordable)));
}

size_t ParcelSlots::usable() const {
  const size_t runs = std::min(affordable_runs(), allowance_.value_or(UINT32_MAX));
  // Two parcels could be parsed by two threads and arrive out of order, and the runs that go one at
  // a time should keep theirs.
  if (runs == 1 && shape_.threads > 1) return 1;
  return std::min(size(), shape_.slots_overlap ? runs : runs * shape_.slots_each);
}

void ParcelSlots::note_workspace(uint64_t bytes) {
  workspace_bytes_ = std::max(workspace_bytes_, bytes);
}

size_t ParcelSlots::fill() {
  const size_t limit = usable();
  const auto cost = [&](size_t slot) {
    return std::tuple(bool{filled_[slot]}, slot >= limit, parcels_of_thread_[thread_of(slot)]);
  };
  size_t best = 0;
  for (size_t slot = 1; slot < size(); ++slot) {
    if (cost(slot) < cost(best)) best = slot;
  }
  filled_[best] = true;
  ++filled_count_;
  ++parcels_of_thread_[thread_of(best)];
  return best;
}

void ParcelSlots::release(size_t slot) {
  filled_[slot] = false;
  --filled_count_;
  --parcels_of_thread_[thread_of(slot)];
}

}  // namespace troupe
