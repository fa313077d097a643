#pragma once

#include <cstdint>
#include <string>

namespace troupe {

/// The cores that taskset and a container's quota leave to this process.
uint32_t usable_cores();
/// Of this process.
uint64_t resident_bytes();
double cpu_seconds();
std::string host_name();
/// From the root, in one spelling. Links are followed only where `..` makes that necessary.
std::string absolute_path(const std::string& path);
/// For ids that no other process has.
uint64_t fresh_id();

}  // namespace troupe
