#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>

#include "messages/dataset.pb.h"
#include "runtime/base/interval_set.hpp"

namespace troupe {

/// The records that a MasterClient has read ahead in one pass. It also tracks which of the client's
/// tasks have been fully consumed. Not thread-safe.
class RecordBuffer {
 public:
  static constexpr size_t kMaxBytes = size_t{64} << 20;

  struct Entry {
    std::string bytes;
    uint32_t task = 0;
    /// The record's position in its task, from 0.
    uint64_t place = 0;
  };

  explicit RecordBuffer(size_t max_records) : max_records_(max_records) {}

  size_t size() const { return items_.size(); }
  bool is_full() const { return items_.size() >= max_records_ || bytes_ >= kMaxBytes; }
  bool is_half_empty() const {
    return 2 * items_.size() <= max_records_ && 2 * bytes_ <= kMaxBytes;
  }

  void begin_task(uint32_t task) {
    held_.insert(task_ = task);
    place_ = 0;
  }
  void add(std::string_view record) {
    items_.push_back({{std::string(record), task_, place_++}, std::nullopt});
    bytes_ += record.size();
  }
  void end_task(uint32_t task) { items_.push_back({{}, task}); }
  void drop_task(uint32_t task) { held_.erase(task); }

  /// Marks every record that has been taken as consumed. Returns whether that has finished a task.
  bool settle() {
    const size_t before = items_.size();
    for (; !items_.empty() && items_.front().ends; items_.pop_front()) {
      held_.erase(*items_.front().ends);
      std::ignore = unreported_.insert(*items_.front().ends);
    }
    return items_.size() < before;
  }
  /// Removes and returns the next record. Call `settle` first, and check that the buffer is then
  /// not empty.
  Entry take() {
    Entry record = std::move(items_.front().record);
    items_.pop_front();
    bytes_ -= record.bytes.size();
    return record;
  }
  void abandon() {
    items_.clear();
    held_.clear();
    bytes_ = 0;
  }

  /// Returns whether any finished task has not been reported yet.
  bool has_news() const { return !unreported_.intervals().empty(); }
  /// Fills in the tasks that are held, and those that were finished since the last call.
  void report(pb::DatasetCall& call) {
    call.mutable_held()->Assign(held_.begin(), held_.end());
    std::exchange(unreported_, {}).append_pairs(*call.mutable_dataset()->mutable_finished());
  }

 private:
  /// A record, or, if `ends` is set, the marker that follows the last record of that task.
  struct Item {
    Entry record;
    std::optional<uint32_t> ends;
  };

  size_t max_records_;
  std::deque<Item> items_;
  size_t bytes_ = 0;
  uint32_t task_ = 0;
  uint64_t place_ = 0;
  std::set<uint32_t> held_;
  IntervalSet unreported_;
};

}  // namespace troupe
