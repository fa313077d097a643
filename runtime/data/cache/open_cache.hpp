#pragma once

#include "runtime/data/cache/cache.hpp"
#include "runtime/host/budget.hpp"

namespace troupe {

/// A cache on this machine's disk. The folder "temp" is a new one that goes with the result, or
/// with the process.
std::shared_ptr<Cache> open_cache(const std::string& folder, uint64_t capacity,
                                  const Budget* budget = nullptr);

}  // namespace troupe
