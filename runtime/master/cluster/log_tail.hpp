#pragma once

#include <spdlog/sinks/base_sink.h>

#include <deque>
#include <mutex>
#include <vector>

#include "messages/cluster.pb.h"

namespace troupe {

/// The last lines that a process has logged, for clients that follow a job, and for results that
/// repeat the warnings. Thread-safe.
class LogTail final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  static constexpr size_t kMaxLines = 1024;
  static constexpr size_t kMaxWarnings = 100;

  uint64_t next_line() {
    const std::lock_guard lock(mutex_);
    return dropped_ + lines_.size();
  }

  /// Returns the last warnings from line `first` on. Other lines do not crowd them out.
  std::vector<std::string> warnings_from(uint64_t first) {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> found;
    for (const auto& [line, text] : warnings_) {
      if (line >= first) found.push_back(text);
    }
    return found;
  }

  /// Adds the lines that `request` asks for to `status`, with the number that the next line will
  /// have.
  void read(const pb::StatusRequest& request, pb::ClusterStatus& status) {
    const std::lock_guard lock(mutex_);
    const uint64_t next = dropped_ + lines_.size();
    status.set_next_line(next);
    if (!request.has_first_line()) return;
    for (uint64_t line = std::max(request.first_line(), dropped_); line < next; ++line) {
      *status.add_log() = lines_[line - dropped_];
    }
  }

 private:
  void sink_it_(const spdlog::details::log_msg& entry) override {
    pb::LogLine& line = lines_.emplace_back();
    line.set_warning(entry.level >= spdlog::level::warn);
    line.set_text(entry.payload.data(), entry.payload.size());
    if (line.warning()) warnings_.emplace_back(dropped_ + lines_.size() - 1, line.text());
    if (warnings_.size() > kMaxWarnings) warnings_.pop_front();
    if (lines_.size() <= kMaxLines) return;
    lines_.pop_front();
    ++dropped_;
  }
  void flush_() override {}

  std::deque<pb::LogLine> lines_;
  /// Each warning with the number of its line.
  std::deque<std::pair<uint64_t, std::string>> warnings_;
  uint64_t dropped_ = 0;
};

}  // namespace troupe
