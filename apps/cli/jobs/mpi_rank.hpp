#pragma once

#include <optional>
#include <string>

#include "runtime/net/address.hpp"

namespace troupe::cli {

/// Describes this process as one of the copies of a command that mpirun or srun has started.
struct SchedulerRank {
  /// Reads the scheduler's environment variables. Returns nothing unless there are several ranks.
  static std::optional<SchedulerRank> from_environment();
  /// Whether this command was typed in the shell of an `srun --pty` with several ranks. It inherits
  /// the variables of rank 0 there, but no other rank runs it.
  static bool is_in_interactive_shell();

  /// Where the master listens, and the address at which the other ranks reach it.
  struct Meeting {
    Address listen;
    Address dial;
  };
  /// Works out the master's addresses, given the value of --listen. Every rank gets the same
  /// answer. Throws a UsageError if the other ranks could not find the master.
  Meeting meeting(const std::optional<Address>& listen) const;
  /// Returns this rank's share of the cores that the job was given on this machine, at least one.
  uint32_t share_of_cores() const;

  uint32_t own = 0;
  uint32_t count = 0;
  /// The number of ranks on this machine, or an estimate if the scheduler does not give it.
  uint32_t on_this_machine = 0;
  /// The scheduler's job id. It is empty if the scheduler does not give one.
  std::string job;
  /// The machine of rank 0. It is empty if the scheduler does not name it.
  std::string first_host;
};

}  // namespace troupe::cli
