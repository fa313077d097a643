#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>

#include "runtime/host/descriptor.hpp"

namespace troupe {

/// Starts `script` under bash, and returns its pid. `streams` become its stdin, stdout and stderr,
/// and `variable` is a NAME=VALUE to add to its environment. It joins the process group `group`, or
/// a new one if that is 0.
pid_t spawn_bash(std::string script, std::span<const int> streams, pid_t group,
                 std::string variable);

/// A bash command and every process that it starts. They are all killed when this object is
/// destroyed or this process ends, even by SIGKILL. Not thread-safe.
class ProcessGroup {
 public:
  /// Starts the command. `variable` is a NAME=VALUE that is added to the environment that it
  /// inherits.
  ProcessGroup(const std::string& command, const std::string& variable);
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();

  /// `input`, `output` and `errors` are our ends of the command's standard streams. They do not
  /// block.
  Descriptor& input() { return input_; }
  Descriptor& output() { return output_; }
  Descriptor& errors() { return errors_; }

  /// Returns the command's status as waitpid gives it, or nothing while the command is running.
  std::optional<int> status();

 private:
  void kill_all();

  Descriptor input_;
  Descriptor output_;
  Descriptor errors_;
  Descriptor lifeline_;
  pid_t watchdog_ = 0;
  pid_t command_ = 0;
  std::optional<int> status_;
};

}  // namespace troupe
