#pragma once

#include "runtime/error.hpp"

namespace troupe::cli {

struct Interrupted : Error {
  explicit Interrupted(int by, std::string_view words = "interrupted")
      : Error("{}", words), signal(by) {}
  int signal;
};

/// From now on Ctrl-C and SIGTERM are only noted. Once only: a second one ends the process.
void catch_signals();
/// Throws Interrupted if one has come.
void check_signals();

}  // namespace troupe::cli
