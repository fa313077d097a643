#include "runtime/host/process_budget.hpp"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/host/rocks_store.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe {

ProcessBudget::ProcessBudget(uint64_t bytes) : bytes_(bytes) {
  if (bytes < kLeastBytes) {
    throw UsageError(
        "--memory must be at least {}MiB, which is {} bytes: the program itself needs half of that",
        kLeastBytes >> 20, kLeastBytes);
  }
  // Check now that a temporary folder can be made, since the first row may not go to disk for
  // hours.
  const TempFolder trial;
  // By default malloc gives each thread an arena, and each arena keeps megabytes that were freed.
  constexpr uint64_t kBytesForArena = uint64_t{128} << 20;
  ::mallopt(M_ARENA_MAX, static_cast<int>(std::clamp<uint64_t>(bytes / kBytesForArena, 2, 256)));
}

uint64_t ProcessBudget::used() const {
  const uint64_t used = resident_bytes();
  if (used > bytes_ + bytes_ / 5 && !warned_.exchange(true)) {
    spdlog::warn(
        "this process uses {} MiB, but --memory is {} MiB: only a model's sparse rows can go to "
        "disk\n  raise --memory, or use fewer threads, smaller batches or a smaller vocabulary",
        used >> 20, bytes_ >> 20);
  }
  return used;
}

std::shared_ptr<KeyStore> ProcessBudget::open_scratch() const {
  struct Scratch {
    TempFolder folder;
    std::unique_ptr<KeyStore> keys;
  };
  const auto scratch = std::make_shared<Scratch>();
  scratch->keys = open_rocks_scratch(scratch->folder.path(), bytes_ / 8);
  return {scratch, scratch->keys.get()};
}

}  // namespace troupe
