#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace troupe {

/// Tracks which rows a thread may still point to. A row is stamped with `now` when it is looked up,
/// and it must not move while a pin at least as old as that stamp lives. Stamps wrap around, which
/// at worst keeps a row in memory a little longer. Thread-safe.
class RowPins {
 public:
  static constexpr uint32_t kMask = (1U << 31) - 1;

  struct Release {
    uint32_t stamp;
    void operator()(RowPins* pins) const {
      const std::lock_guard lock(pins->mutex_);
      pins->held_.erase(std::ranges::find(pins->held_, stamp));
    }
  };
  using Pin = std::unique_ptr<RowPins, Release>;

  /// A snapshot of the pins, against which rows' stamps can be tested without a lock.
  struct Moment {
    uint32_t now;
    uint32_t oldest_pin;

    uint32_t age(uint32_t stamp) const { return (now - stamp) & kMask; }
    /// Whether a row with this stamp must stay where it is.
    bool holds(uint32_t stamp) const { return age(stamp) <= age(oldest_pin); }
  };

  Pin pin() {
    const std::lock_guard lock(mutex_);
    return {this, Release{held_.emplace_back(now_ = (now_ + 1) & kMask)}};
  }
  uint32_t now() const { return now_; }
  /// Takes a snapshot. If no pin is alive, the snapshot still holds the rows of the last look-up.
  Moment moment() {
    const std::lock_guard lock(mutex_);
    return {now_, held_.empty() ? now() : held_.front()};
  }

 private:
  std::mutex mutex_;
  std::atomic<uint32_t> now_ = 0;
  /// The stamps of the pins that are alive, oldest first.
  std::vector<uint32_t> held_;
};

}  // namespace troupe
