#pragma once

#include <deque>
#include <optional>

#include "runtime/feeder/parcel_maker.hpp"

namespace troupe {

/// Finds the last records of a pass, over which the learning rate falls, without knowing the size
/// of the data beforehand.
///
/// It holds some windows of the pass's last task back, so that it sees the task's end before their
/// batches are trained. What it holds follows from the records alone, so a job gives the same model
/// from a pipe, a cache or a file. Not thread-safe.
class CoolDown {
 public:
  /// The most records, and the most text, that are held beyond the next window. Fewer are held
  /// while fewer have been released, so that training starts at once.
  static constexpr size_t kRecordsAhead = 32768;
  static constexpr size_t kBytesAhead = size_t{16} << 20;

  /// `window_records` is the size of a full window.
  explicit CoolDown(size_t window_records) : window_records_(window_records) {}

  /// Takes the task's next window.
  void add(Slice window) { held_.push_back(std::move(window)); }
  /// Notes that the task has no more windows, and marks those that are held to cool down.
  void end();
  /// Returns the next window to train on, or nothing if more must be read first.
  std::optional<Slice> take();

 private:
  bool is_far_enough_ahead() const;

  size_t window_records_;
  std::deque<Slice> held_;
  size_t released_records_ = 0;
  bool ended_ = false;
};

}  // namespace troupe
