#pragma once

#include "runtime/base/error.hpp"

namespace troupe::cli {

struct Interrupted : Error {
  explicit Interrupted(int by, std::string_view words = "interrupted")
      : Error("{}", words), signal(by) {}
  int signal;
};

/// Makes Ctrl-C, SIGTERM and SIGHUP only set a flag, which `has_signal` reads. A second Ctrl-C or
/// SIGTERM, in any combination, ends the process. SIGHUP stays ignored if it was.
void catch_signals();
/// Makes a write to a pipe that has no reader fail, instead of ending the process.
void survive_closed_pipes();
/// Ends the process silently, as SIGPIPE does.
[[noreturn]] void end_for_closed_pipe();
/// Makes the end of the parent process count as SIGTERM from now on.
void notice_orphaning();
bool has_signal();
/// Throws Interrupted if a signal has arrived.
void check_signals();
/// Throws Interrupted if a signal has arrived. If a `state` folder is given, the message says that
/// the job can be resumed from it.
void check_signals_for(const std::string& state);

/// While this object lives, Ctrl-C, SIGTERM and SIGHUP remove a file and end the process at once,
/// even if it is waiting for input. Only one may exist at a time. It does nothing inside another
/// program, such as Python.
class RemovalOnSignal {
 public:
  explicit RemovalOnSignal(std::string path);
  RemovalOnSignal(const RemovalOnSignal&) = delete;
  RemovalOnSignal& operator=(const RemovalOnSignal&) = delete;
  ~RemovalOnSignal();

 private:
  std::string path_;
};

}  // namespace troupe::cli
