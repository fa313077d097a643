#pragma once

#include <exception>
#include <functional>

#include "apps/cli/flags/command.hpp"

namespace troupe::cli {

/// Values by flag, such as "--passes" or "MODEL". A switch has none.
using GivenFlags = std::map<std::string, std::vector<std::string>>;

/// Throws a UsageError as the command line would.
Arguments arguments_of(const Command& command, const GivenFlags& given);

/// A command inside a program that keeps stdout and the signals to itself.
class EmbeddedCommand {
 public:
  /// Returns what the command prints. What `check` throws stops the command, and is passed on.
  static std::string run(const std::string& command, const GivenFlags& given,
                         std::function<void()> check);

  /// Set while this thread is in `run`.
  static inline thread_local EmbeddedCommand* current = nullptr;
  bool is_interrupted();
  void print(std::string_view text) { printed_ += text; }

 private:
  std::function<void()> check_;
  std::exception_ptr interruption_;
  std::string printed_;
};

}  // namespace troupe::cli
