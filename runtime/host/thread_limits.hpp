#pragma once

#include <cstdint>

namespace troupe {

/// Returns how many more threads this process can start, up to `wanted`. It finds out by starting
/// them, so it obeys every limit: ulimit -u, ulimit -v and a container's limit on processes.
uint32_t startable_threads(uint32_t wanted);

/// Whether ulimit -v is set. Threads' stacks then compete with all other memory.
bool is_address_space_limited();
/// Under ulimit -v, makes threads share malloc's arenas, each of which reserves 64 MiB of
/// addresses. Call it before any thread starts.
void fit_malloc_to_address_space();

}  // namespace troupe
