#pragma once

// Whether a plan is the work that a state folder holds.

#include <optional>
#include <string>

#include "messages/wire.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Files are hashed whole until this much of a job's input is. The rest are known by their size and
/// time of change.
inline constexpr uint64_t kMaxStampedBytes = uint64_t{1} << 30;

/// Gives each file its `stamp`.
void stamp_files(Disk& disk, pb::Plan& plan);

/// In words, or empty if `now` may go on from a checkpoint of `before`. Threads, limits, the output
/// and where stamped files lie do not count.
std::optional<std::string> difference(const pb::Plan& before, const pb::Plan& now);

}  // namespace troupe
