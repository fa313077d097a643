#pragma once

#include "runtime/host/bash_shell.hpp"
#include "runtime/host/host.hpp"
#include "runtime/host/posix_disk.hpp"

namespace troupe {

/// This machine's disk, shell and clock.
struct RealHost {
  PosixDisk disk;
  BashShell shell;
  SteadyClock clock;
  Host host{disk, shell, clock};
};

}  // namespace troupe
