#pragma once

// The kernel kills a process that passes its cgroup's memory limit, and the process cannot say why.
// So troupe keeps its budget below the limit, and warns when a process without one comes near it.

#include <cstdint>
#include <optional>
#include <thread>

namespace troupe {

/// Returns the budget to use in place of `asked`. That is `asked`, unless a process that exceeds it
/// by the allowed fifth could reach the limit. It then warns, and returns a smaller one.
uint64_t budget_within(uint64_t asked, std::optional<uint64_t> limit);

/// Starts a thread that warns once if this process uses more than four fifths of `limit`. The
/// thread ends with the result.
std::jthread watch_memory(uint64_t limit);

}  // namespace troupe
