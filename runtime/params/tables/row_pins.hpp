#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace troupe {

/// Says which rows somebody may still point to. A row is stamped with `now` when it is looked up,
/// and stays where it is while a pin that is as old lives. Stamps wrap round, which at worst keeps
/// a row in memory a little longer. Thread-safe.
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

  struct Moment {
    uint32_t now;
    uint32_t oldest_pin;

    uint32_t age(uint32_t stamp) const { return (now - stamp) & kMask; }
    bool holds(uint32_t stamp) const { return age(stamp) <= age(oldest_pin); }
  };

  Pin pin() {
    const std::lock_guard lock(mutex_);
    return {this, Release{held_.emplace_back(now_ = (now_ + 1) & kMask)}};
  }
  uint32_t now() const { return now_; }
  /// With no pin, the rows of the last look-up are held.
  Moment moment() {
    const std::lock_guard lock(mutex_);
    return {now_, held_.empty() ? now() : held_.front()};
  }

 private:
  std::mutex mutex_;
  std::atomic<uint32_t> now_ = 0;
  /// Oldest first.
  std::vector<uint32_t> held_;
};

}  // namespace troupe
