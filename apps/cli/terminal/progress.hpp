#pragma once

#include <optional>

#include "messages/wire.pb.h"
#include "runtime/host/clock.hpp"

namespace troupe::cli {

/// Shows a job's progress: as a bar on a terminal, and otherwise as a log line every five seconds.
class Progress {
 public:
  explicit Progress(const Clock& clock) : clock_(clock), last_line_(clock.now()) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(const pb::Status& status);
  /// Logs what a job that cannot run is waiting for, once it has been waiting for that for a
  /// second.
  void wait(const std::string& doing);

 private:
  const Clock& clock_;
  Time last_line_;
  std::string waiting_;
  /// When to log `waiting_`. It is empty once that has been logged.
  std::optional<Time> say_at_;
  bool explained_ramp_ = false;
};

}  // namespace troupe::cli
