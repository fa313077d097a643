#pragma once

// This folder holds troupe's access to the machine: files, RocksDB, the clock, shell commands,
// child processes and the memory budget.
//
// Disk, Shell, Clock and Budget are interfaces. Code is given them, usually together as a Host, so
// that tests and the simulator can substitute their own. Child processes and temporary folders are
// cleaned up when troupe ends, even if it is killed.

#include "runtime/host/budget.hpp"
#include "runtime/host/clock.hpp"
#include "runtime/host/disk.hpp"
#include "runtime/host/shell.hpp"

namespace troupe {

/// The disk, shell, clock and memory budget that troupe uses. A Host is always passed in, so that a
/// test can replace them.
struct Host {
  Disk& disk;
  Shell& shell;
  const Clock& clock;
  /// The memory budget, or null if memory is not limited.
  const Budget* budget = nullptr;
};

}  // namespace troupe
