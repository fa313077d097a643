#pragma once

#include <Python.h>

#include <exception>

namespace troupe::python {

/// Ends the call of a daemon thread as the interpreter ends. Python sees SystemExit.
struct Ending : std::exception {};

/// Call it once, first.
void find_main_thread();

class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

/// Throws Ending on any thread but the main one, after `end_other_threads`.
void check_ending();
/// That, and what a signal's handler raises, such as KeyboardInterrupt. It takes the GIL itself.
void check_signals();
/// Waits a few seconds for their calls to return.
void end_other_threads();

template <class Work>
auto without_gil(Work work) {
  check_ending();
  const ReleasedGil released;
  return work();
}

}  // namespace troupe::python
