#pragma once

#include "runtime/base/error.hpp"

namespace troupe {

/// The Error that a Shell throws when a command fails, is killed or stays silent for too long.
class CommandFailure : public Error {
 public:
  CommandFailure(const std::string& message, int exit_status, std::string last_errors)
      : Error("{}", message), status(exit_status), errors(std::move(last_errors)) {}

  /// The command's exit status, or 0 if it did not exit by itself.
  int status;
  /// The end of what the command wrote to stderr.
  std::string errors;
};

}  // namespace troupe
