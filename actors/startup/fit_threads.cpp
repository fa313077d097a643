#include "actors/startup/fit_threads.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <system_error>

#include "runtime/base/error.hpp"
#include "runtime/host/thread_limits.hpp"

namespace troupe {
namespace {

constexpr uint32_t kActorSystemThreads = 4;
/// The threads of the ledger, the table loader, the key-value shard, the cache and RocksDB.
constexpr uint32_t kServiceThreads = 6;

/// Returns about how many threads a node starts. Each training thread comes with a reader, a
/// parser, and a shard's thread or a prefetcher.
uint32_t threads_of_node(uint32_t training) {
  return kActorSystemThreads + kServiceThreads + 4 * training;
}

}  // namespace

uint32_t fit_threads(uint32_t wanted) {
  // Under ulimit -v, half of the room is left for the model and the buffers.
  const uint32_t share = is_address_space_limited() ? 2 : 1;
  const uint32_t room = startable_threads(share * threads_of_node(wanted));
  if (room < kActorSystemThreads) {
    const auto code = std::make_error_code(std::errc::resource_unavailable_try_again);
    throw Error("{}", explain(std::system_error(code)));
  }
  uint32_t fitting = wanted;
  while (fitting > 1 && share * threads_of_node(fitting) > room) --fitting;
  if (fitting < wanted) {
    spdlog::warn(
        "the system's limits leave room for only {} of {} training threads\n  to use more, raise "
        "ulimit -u, ulimit -v or the container's limit on processes",
        fitting, wanted);
  }
  return fitting;
}

uint32_t fit_scheduler_threads(uint32_t wanted) {
  return std::max(startable_threads(kActorSystemThreads * wanted) / kActorSystemThreads, 1U);
}

}  // namespace troupe
