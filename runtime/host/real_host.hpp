#pragma once

#include "runtime/host/bash_shell.hpp"
#include "runtime/host/host.hpp"
#include "runtime/host/posix_disk.hpp"
#include "runtime/host/process_budget.hpp"

namespace troupe {

/// This machine's disk, shell and clock.
struct RealHost {
  /// `memory` is the budget in bytes, or 0 for no limit.
  explicit RealHost(uint64_t memory = 0) {
    if (memory > 0) host.budget = &budget.emplace(memory);
  }

  PosixDisk disk;
  BashShell shell;
  SteadyClock clock;
  std::optional<ProcessBudget> budget;
  Host host{disk, shell, clock};
};

}  // namespace troupe
