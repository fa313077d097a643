#pragma once

#include "runtime/base/error.hpp"

namespace troupe::cli {

struct Interrupted : Error {
  explicit Interrupted(int by, std::string_view words = "interrupted")
      : Error("{}", words), signal(by) {}
  int signal;
};

/// Makes Ctrl-C and SIGTERM only set a flag, which `has_signal` reads. If the same signal comes a
/// second time, it ends the process.
void catch_signals();
/// Makes the end of the parent process count as SIGTERM from now on.
void notice_orphaning();
bool has_signal();
/// Throws Interrupted if a signal has arrived.
void check_signals();
/// Throws Interrupted if a signal has arrived. If a `state` folder is given, the message says that
/// the job can be resumed from it.
void check_signals_for(const std::string& state);

}  // namespace troupe::cli
