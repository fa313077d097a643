#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>

namespace troupe::cli {

/// Stands in for the terminal while a command runs inside another program, such as Python, which
/// keeps stdout and the signals to itself.
class EmbeddedTerminal {
 public:
  /// Calls `command`, and returns what it has printed. `check` is called wherever the command would
  /// look for Ctrl-C. An exception from `check` stops the command, and is thrown again here.
  ///
  /// With `bar_columns`, the program also draws the progress bar, which it reads from `bar`. A
  /// width of 0 asks for log lines instead of a bar.
  static std::string run(const std::function<void()>& command, std::function<void()> check,
                         std::optional<size_t> bar_columns = {});

  /// The terminal of the `run` that this thread is in, or null if it is in none.
  static inline thread_local EmbeddedTerminal* current = nullptr;
  bool is_interrupted();
  void print(std::string_view text) { printed_ += text; }
  std::optional<size_t> bar_columns() const { return bar_columns_; }
  void show_bar(std::string_view line) { bar_ = line; }
  const std::string& bar() const { return bar_; }

 private:
  std::function<void()> check_;
  std::exception_ptr interruption_;
  std::string printed_;
  std::optional<size_t> bar_columns_;
  std::string bar_;
};

}  // namespace troupe::cli
