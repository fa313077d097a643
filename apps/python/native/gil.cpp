#include "apps/python/native/gil.hpp"

#include <absl/cleanup/cleanup.h>
#include <pthread.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <atomic>
#include <thread>

namespace troupe::python {
namespace {

std::atomic<bool> is_ending = false;
/// How many threads other than the main one are in a call that has released the GIL, or may do so.
std::atomic<int> open_calls = 0;
pthread_t main_thread = 0;

bool is_main_thread() { return ::pthread_self() == main_thread; }

}  // namespace

void find_main_thread() {
  main_thread =
      pybind11::module_::import("threading").attr("main_thread")().attr("ident").cast<pthread_t>();
  ::pthread_atfork(nullptr, nullptr, [] {
    main_thread = ::pthread_self();
    open_calls = 0;
  });
}

ReleasedGil::ReleasedGil() : state_(PyEval_SaveThread()) { open_calls += is_main_thread() ? 0 : 1; }

ReleasedGil::~ReleasedGil() {
  open_calls -= is_main_thread() ? 0 : 1;
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // An interpreter that has ended unwinds any thread that asks for the GIL. Unwinding out of a
    // destructor would abort the process, so the thread sleeps for ever instead.
    while (true) ::pause();
  }
}

void check_ending() {
  if (is_ending && !is_main_thread()) throw Ending();
}

void check_signals() {
  check_ending();
  if (!is_main_thread()) return;
  const pybind11::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
}

void call_unless_ending(const std::function<void()>& work) {
  if (is_main_thread()) return work();
  if (is_ending) return;
  ++open_calls;
  const absl::Cleanup returned = [] { --open_calls; };
  work();
}

void end_other_threads() {
  is_ending = true;
  const ReleasedGil released;
  for (int tries = 0; open_calls > 0 && tries < 1000; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace troupe::python
