#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "runtime/host/descriptor.hpp"

namespace troupe {

/// Another process of this program, which shares our stderr and does not get the terminal's
/// signals. It is killed when this object or the thread that made it ends, even by SIGKILL.
class ChildProcess {
 public:
  explicit ChildProcess(std::vector<std::string> arguments);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// The first line of its stdout. Empty if it ends or the time does first.
  std::optional<std::string> first_line(std::chrono::seconds wait_limit);
  void kill() const;
  /// Once it has ended: how, such as "was killed by signal 9".
  const std::optional<std::string>& fate();
  /// Whether that was with a status other than 0, and by no signal.
  bool has_given_up() const { return has_given_up_; }
  /// Whether it has ended with status 0.
  bool has_succeeded() { return fate() && succeeded_; }

 private:
  pid_t pid_;
  Descriptor output_;
  std::optional<std::string> fate_;
  bool has_given_up_ = false;
  bool succeeded_ = false;
};

}  // namespace troupe
