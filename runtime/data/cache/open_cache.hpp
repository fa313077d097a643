#pragma once

#include "runtime/data/cache/cache.hpp"
#include "runtime/host/budget.hpp"

namespace troupe {

/// Opens a cache on this machine's disk. If `folder` is "temp", the cache is in a new temporary
/// folder, which is removed when the cache is destroyed or the process ends. With a `budget`, the
/// values that the cache keeps in memory take at most a sixteenth of it.
std::shared_ptr<Cache> open_cache(const std::string& folder, uint64_t capacity,
                                  const Budget* budget = nullptr);

}  // namespace troupe
