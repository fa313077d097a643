#pragma once

#include <cstdint>

namespace troupe {

/// Returns how many of the `wanted` training threads a node can afford, under the system's limits
/// on threads, and warns if that is fewer. Call it before making the actor system, which cannot
/// survive a failure to start its own threads. Throws if there is no room even for those.
uint32_t fit_threads(uint32_t wanted);

/// Returns how many of the `wanted` scheduler threads a node can afford, which is at least one.
uint32_t fit_scheduler_threads(uint32_t wanted);

}  // namespace troupe
