#pragma once

#include "runtime/host/budget.hpp"
#include "runtime/host/clock.hpp"
#include "runtime/host/disk.hpp"
#include "runtime/host/shell.hpp"

namespace troupe {

/// All that troupe touches outside itself. It is always passed in, so that a test can replace it.
struct Host {
  Disk& disk;
  Shell& shell;
  const Clock& clock;
  /// Null if there is no limit.
  const Budget* budget = nullptr;
};

}  // namespace troupe
