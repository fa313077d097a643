#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>

#include "runtime/host/descriptor.hpp"

namespace troupe {

/// Starts `script` with these standard streams and NAME=VALUE, in process group `group`, or in a
/// new one if that is 0.
pid_t spawn_bash(std::string script, std::span<const int> streams, pid_t group,
                 std::string variable);

/// A bash command and all that it starts. They are killed when this object or this process ends,
/// even by SIGKILL. Not thread-safe.
class ProcessGroup {
 public:
  /// `variable` is NAME=VALUE, which the command gets on top of our environment.
  ProcessGroup(const std::string& command, const std::string& variable);
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();

  /// Our ends of the command's standard streams. They do not block.
  Descriptor& input() { return input_; }
  Descriptor& output() { return output_; }
  Descriptor& errors() { return errors_; }

  /// The command's status as waitpid gives it, once it has ended.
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
