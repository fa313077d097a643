#pragma once

#include "runtime/base/error.hpp"

namespace troupe::cli {

struct Interrupted : Error {
  explicit Interrupted(int by, std::string_view words = "interrupted")
      : Error("{}", words), signal(by) {}
  int signal;
};

/// From now on Ctrl-C and SIGTERM are only noted. Once only: a second one ends the process.
void catch_signals();
/// From now on the end of the parent process counts as SIGTERM.
void notice_orphaning();
bool has_signal();
/// Throws Interrupted if one has come.
void check_signals();
/// The same, for a job that has stopped at a checkpoint in `state`, if that is given.
void check_signals_for(const std::string& state);

}  // namespace troupe::cli
