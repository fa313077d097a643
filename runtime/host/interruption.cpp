#include "runtime/host/interruption.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "runtime/base/error.hpp"

namespace troupe {

void run_side_by_side(size_t count, size_t threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto attempt = [&](const auto& step) {
    try {
      if (!has_failed) step();
    } catch (const std::exception&) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto take_turns = [&] {
    const InterruptionCheck check([&] {
      if (has_failed) throw Error("another part of the work has failed");
    });
    for (size_t i = next++; i < count; i = next++) attempt([&] { work(i); });
  };
  // If no thread can be had, std::async leaves the work to the call of `get`.
  std::vector<std::future<void>> turns(std::min(count, threads));
  for (std::future<void>& turn : turns) turn = std::async(take_turns);
  for (std::future<void>& turn : turns) {
    while (turn.wait_for(kTimeBetweenChecks) == std::future_status::timeout)
      attempt(InterruptionCheck::poll);
    turn.get();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace troupe
