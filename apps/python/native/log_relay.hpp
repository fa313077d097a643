#pragma once

#include <pybind11/pybind11.h>

#include <string>

namespace troupe::python {

/// Hands the process's log lines and a command's progress bar to Python, which can show them in a
/// notebook. Any thread may log, so the lines wait in a queue until the thread of a call collects
/// them. While no relay exists, they go straight to stderr.
class LogRelay {
 public:
  /// Makes the default logger give its lines to relays. Call it once, before any thread logs.
  static void install();

  /// Returns `work(relay)`. Until then, `show` is called on this thread with each list of new lines
  /// and the progress bar. A line is a tuple of its time, level and text. Call it with the GIL
  /// held.
  template <class Work>
  static auto during(const pybind11::function& show, Work work) {
    LogRelay relay(show);
    try {
      auto result = work(relay);
      relay.finish();
      return result;
    } catch (const std::exception&) {
      relay.finish();
      throw;
    }
  }

  LogRelay(const LogRelay&) = delete;
  LogRelay& operator=(const LogRelay&) = delete;
  ~LogRelay();

  /// Calls `check_signals`, and then shows what is new. It takes the GIL itself.
  void check();

 private:
  explicit LogRelay(const pybind11::function& show);
  void deliver(const std::string& bar);
  /// Shows the last lines, and removes the bar.
  void finish() { deliver(""); }

  const pybind11::function& show_;
  std::string bar_;
};

}  // namespace troupe::python
