#pragma once

#include <cstdint>
#include <string>

namespace troupe {

/// Returns the number of cores that this process may use, given its CPU affinity (taskset) and its
/// container's quota.
uint32_t usable_cores();
/// Returns this process's resident memory.
uint64_t resident_bytes();
/// Returns the CPU time that this process has used.
double cpu_seconds();
std::string host_name();
/// Returns `path` as an absolute path in normal form. Symbolic links are resolved only where a `..`
/// makes that necessary.
std::string absolute_path(const std::string& path);
/// Returns 64 random bits, for an id that no other process has.
uint64_t fresh_id();

}  // namespace troupe
