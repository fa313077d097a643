#include "runtime/data/cache/open_cache.hpp"

#include "runtime/host/machine.hpp"
#include "runtime/host/posix_disk.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe {

std::shared_ptr<Cache> open_cache(const std::string& folder, uint64_t capacity,
                                  const Budget* budget) {
  struct Parts {
    PosixDisk disk;
    std::optional<TempFolder> temp;
    std::optional<Cache> cache;
  };
  const auto parts = std::make_shared<Parts>();
  Cache& cache = parts->cache.emplace(
      parts->disk, folder == "temp" ? parts->temp.emplace().path() : folder, capacity, fresh_id(),
      fmt::format("pid {} on {}", ::getpid(), host_name()));
  if (budget != nullptr) cache.keep_hot_at_most(budget->bytes() / 16);
  return {parts, &cache};
}

}  // namespace troupe
