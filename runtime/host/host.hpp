#pragma once

#include "runtime/host/clock.hpp"
#include "runtime/host/disk.hpp"
#include "runtime/host/shell.hpp"

namespace troupe {

/// All that troupe touches outside itself. It is always passed in, so that a test can replace it.
struct Host {
  Disk& disk;
  Shell& shell;
  const Clock& clock;
};

}  // namespace troupe
