#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "runtime/host/descriptor.hpp"

namespace troupe {

/// A child process that runs this same program. It shares our stderr, and does not get the
/// terminal's signals. It is killed when this object is destroyed or the thread that made it ends,
/// even if that is by SIGKILL.
class ChildProcess {
 public:
  explicit ChildProcess(std::vector<std::string> arguments);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Returns the first line of the child's stdout. Returns nothing if the child closes its stdout
  /// first, or prints nothing for `wait_limit`.
  std::optional<std::string> first_line(std::chrono::seconds wait_limit);
  void kill() const;
  /// Returns how the child ended, such as "was killed by signal 9", or nothing while it is running.
  const std::optional<std::string>& fate();
  /// Returns whether `fate` has found that the child exited by itself with a status other than 0.
  bool has_given_up() const { return has_given_up_; }
  /// Returns whether the child has exited with status 0.
  bool has_succeeded() { return fate() && succeeded_; }

 private:
  pid_t pid_;
  Descriptor output_;
  std::optional<std::string> fate_;
  bool has_given_up_ = false;
  bool succeeded_ = false;
};

}  // namespace troupe
