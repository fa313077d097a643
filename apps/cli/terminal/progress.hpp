#pragma once

#include <optional>

#include "messages/wire.pb.h"
#include "runtime/host/clock.hpp"

namespace troupe::cli {

/// A bar on a terminal, and a log line now and then anywhere else.
class Progress {
 public:
  explicit Progress(const Clock& clock) : clock_(clock), last_line_(clock.now()) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(const pb::Status& status);
  /// Says what a job that cannot run is waiting for, once that has lasted a moment.
  void wait(const std::string& doing);

 private:
  const Clock& clock_;
  Time last_line_;
  std::string waiting_;
  /// When to say so, unless that has been done.
  std::optional<Time> say_at_;
};

}  // namespace troupe::cli
