#pragma once

#include <functional>
#include <string>

#include "runtime/host/clock.hpp"

namespace troupe {

/// Tells systemd that this process is alive, if its unit has WatchdogSec. systemd restarts a
/// process that stops doing so. Anywhere else this class does nothing. Not thread-safe.
class SystemdWatchdog {
 public:
  explicit SystemdWatchdog(const Clock& clock);

  /// If a report is due, calls `require_alive`, and reports unless that throws an Error. Call it
  /// several times a second.
  void report(const std::function<void()>& require_alive);

 private:
  const Clock& clock_;
  /// The address of systemd's socket, or empty if nobody watches this process.
  std::string socket_;
  std::chrono::microseconds interval_{0};
  Time due_;
};

}  // namespace troupe
