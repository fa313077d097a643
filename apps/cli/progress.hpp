#pragma once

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

 private:
  const Clock& clock_;
  Time last_line_;
};

}  // namespace troupe::cli
