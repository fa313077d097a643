#pragma once

#include <optional>
#include <string>

#include "runtime/net/address.hpp"

namespace troupe::cli {

/// One of the copies of a command that mpirun or srun has started.
struct SchedulerRank {
  /// Empty unless there are several.
  static std::optional<SchedulerRank> from_environment();

  /// Where the master listens, and where the other ranks find it. `listen` is the flag.
  struct Meeting {
    Address listen;
    Address dial;
  };
  Meeting meeting(const std::optional<Address>& listen) const;

  uint32_t own = 0;
  uint32_t count = 0;
  /// At most.
  uint32_t on_this_machine = 0;
  /// These are empty if the scheduler does not say.
  std::string job;
  std::string first_host;
};

}  // namespace troupe::cli
