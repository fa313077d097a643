#include "runtime/host/thread_limits.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <mutex>
#include <vector>

namespace troupe {
namespace {

rlim_t address_space_limit() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

void* wait_at_gate(void* gate) {
  const std::lock_guard lock(*static_cast<std::mutex*>(gate));
  return nullptr;
}

}  // namespace

// A std::thread would free memory as it ends, which makes malloc give it an arena.
uint32_t startable_threads(uint32_t wanted) {
  std::vector<pthread_t> threads(wanted);
  std::mutex gate;
  uint32_t started = 0;
  {
    const std::lock_guard closed(gate);
    while (started < wanted &&
           ::pthread_create(&threads[started], nullptr, wait_at_gate, &gate) == 0) {
      ++started;
    }
  }
  for (uint32_t i = 0; i < started; ++i) ::pthread_join(threads[i], nullptr);
  return started;
}

bool is_address_space_limited() { return address_space_limit() != RLIM_INFINITY; }

void fit_malloc_to_address_space() {
  if (!is_address_space_limited()) return;
  const rlim_t gibibytes = address_space_limit() >> 30;
  ::mallopt(M_ARENA_MAX, static_cast<int>(std::clamp<rlim_t>(gibibytes, 1, 256)));
}

}  // namespace troupe
