#pragma once

#include <exception>
#include <functional>
#include <string>

namespace troupe::cli {

/// Stands in for the terminal while a command runs inside another program, such as Python, which
/// keeps stdout and the signals to itself.
class EmbeddedTerminal {
 public:
  /// Calls `command`, and returns what it has printed. `check` is called wherever the command would
  /// look for Ctrl-C. An exception from `check` stops the command, and is thrown again here.
  static std::string run(const std::function<void()>& command, std::function<void()> check);

  /// The terminal of the `run` that this thread is in, or null if it is in none.
  static inline thread_local EmbeddedTerminal* current = nullptr;
  bool is_interrupted();
  void print(std::string_view text) { printed_ += text; }

 private:
  std::function<void()> check_;
  std::exception_ptr interruption_;
  std::string printed_;
};

}  // namespace troupe::cli
