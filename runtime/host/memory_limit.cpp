#include "runtime/host/memory_limit.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "runtime/host/machine.hpp"
#include "runtime/host/process_budget.hpp"

namespace troupe {
namespace {

uint64_t largest_budget(uint64_t limit) {
  return std::max(limit - limit / 5, ProcessBudget::kLeastBytes);
}

}  // namespace

uint64_t budget_within(uint64_t asked, std::optional<uint64_t> limit) {
  if (!limit || asked <= largest_budget(*limit)) return asked;
  spdlog::warn(
      "--memory is lowered from {} MiB to {} MiB, because this process's container or cgroup is "
      "limited to {} MiB",
      asked >> 20, largest_budget(*limit) >> 20, *limit >> 20);
  return largest_budget(*limit);
}

std::jthread watch_memory(uint64_t limit) {
  const auto watch = [limit](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopping;
    while (resident_bytes() <= limit - limit / 5) {
      stopping.wait_for(lock, stop, std::chrono::milliseconds(200), [] { return false; });
      if (stop.stop_requested()) return;
    }
    spdlog::warn(
        "this process uses {} MiB, and is killed if its container or cgroup reaches {} MiB\n  "
        "raise that limit, or pass --memory {}MiB to keep rarely used rows on disk",
        resident_bytes() >> 20, limit >> 20, largest_budget(limit) >> 20);
  };
  try {
    return std::jthread(watch);
  } catch (const std::system_error&) {
    // The command can do its work without the warning, so a lack of threads must not fail it here.
    return {};
  }
}

}  // namespace troupe
