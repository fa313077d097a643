#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace troupe {

/// The limits that a container, a systemd unit or a scheduler has put on a process through Linux's
/// control groups. The other processes of the group share them.
struct CgroupLimits {
  /// The CPU quota rounded up to whole cores, or the size of the CPU set if that is smaller.
  std::optional<uint32_t> cores;
  /// The kernel kills a process of the group when together they need more memory than this.
  std::optional<uint64_t> memory_bytes;
};

/// Returns the tightest limits of this process's cgroup and of those above it, in version 1 or 2.
/// It reads /proc and /sys below the folder `root`, which a test can pass.
CgroupLimits cgroup_limits(const std::string& root = "");

}  // namespace troupe
