#include "runtime/serving/models/load_pacer.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace troupe {

void LoadPacer::lower_priority() {
  constexpr int kNiceness = 10;
  const auto thread = static_cast<id_t>(::gettid());
  if (::getpriority(PRIO_PROCESS, thread) < kNiceness)
    ::setpriority(PRIO_PROCESS, thread, kNiceness);
}

void LoadPacer::pause() {
  using std::chrono::microseconds;
  using std::chrono::steady_clock;
  constexpr steady_clock::duration kShortestBurst = microseconds(40);
  constexpr steady_clock::duration kLongestBurst = microseconds(400);
  const steady_clock::time_point start = steady_clock::now();
  if (start < burst_ends_) return;
  std::this_thread::sleep_for(microseconds(1));
  // The longer the thread has had to wait for the core, the longer requests wait for each other
  // too, and the less a longer burst matters to them.
  const steady_clock::time_point now = steady_clock::now();
  burst_ends_ = now + std::clamp((now - start) / 8, kShortestBurst, kLongestBurst);
}

}  // namespace troupe
