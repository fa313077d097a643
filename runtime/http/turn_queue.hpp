#pragma once

#include <deque>

#include "runtime/host/clock.hpp"

namespace troupe {

/// Requests that wait for a thread, in the order of their arrival. Once the oldest has waited half
/// of the time allowed, new ones are turned away. So under steady overload the excess is refused at
/// once, and those that were let in are still served. Not thread-safe.
template <class Item>
class TurnQueue {
 public:
  TurnQueue(size_t capacity, std::chrono::milliseconds wait_time)
      : capacity_(capacity), wait_time_(wait_time) {}

  /// Returns false if the item must be refused.
  [[nodiscard]] bool push(const Item& item, Time now) {
    if (waiting_.size() >= capacity_ || longest_wait(now) > wait_time_ / 2) return false;
    waiting_.emplace_back(item, now);
    return true;
  }

  bool empty() const { return waiting_.empty(); }
  /// Whether the oldest item has waited too long, and must be refused.
  bool has_overdue(Time now) const { return longest_wait(now) > wait_time_; }
  /// Returns the oldest item. There must be one.
  const Item& front() const { return waiting_.front().first; }
  /// Removes the oldest item. There must be one.
  Item pop() {
    Item item = std::move(waiting_.front().first);
    waiting_.pop_front();
    return item;
  }

 private:
  Time::duration longest_wait(Time now) const {
    return empty() ? Time::duration() : now - waiting_.front().second;
  }

  size_t capacity_;
  Time::duration wait_time_;
  std::deque<std::pair<Item, Time>> waiting_;
};

}  // namespace troupe
