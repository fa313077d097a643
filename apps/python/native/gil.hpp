#pragma once

#include <Python.h>

#include <exception>
#include <functional>

#include "runtime/host/interruption.hpp"

namespace troupe::python {

/// The exception that ends a daemon thread's call when the interpreter is exiting. Python sees it
/// as SystemExit.
struct Ending : std::exception {};

/// Records which thread is Python's main thread. Call it once, before anything else in this header.
void find_main_thread();

/// Releases the GIL for as long as it lives.
class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

/// Throws Ending on any thread but the main one, once `end_other_threads` has been called.
void check_ending();
/// Calls `check_ending`. On the main thread it also runs Python's signal handlers, and throws what
/// they raise, such as KeyboardInterrupt. It takes the GIL itself.
void check_signals();
/// Makes the calls of all threads but the main one throw Ending, and waits up to ten seconds for
/// them to return.
void end_other_threads();

/// Runs `work`, which calls Python code, unless `end_other_threads` has told this thread to end.
/// That function waits for `work`, because an interpreter that ends meanwhile would unwind it
/// without the GIL. Call it with the GIL held.
void call_unless_ending(const std::function<void()>& work);

template <class Work>
auto without_gil(Work work) {
  check_ending();
  const ReleasedGil released;
  const InterruptionCheck interruption(check_signals);
  return work();
}

}  // namespace troupe::python
