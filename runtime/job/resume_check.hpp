#pragma once

// This file decides whether a plan is the same work as the one in a state folder, and so may resume
// from its checkpoint.

#include <optional>
#include <string>

#include "messages/wire.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

/// The most bytes of a job's input that are hashed. Files that do not fit within this limit are
/// identified by their size and modification time instead.
inline constexpr uint64_t kMaxStampedBytes = uint64_t{1} << 30;

/// Gives each local file of the plan a `stamp` that identifies its content. The starting model is
/// stamped too, unless the job's output will replace it.
void stamp_files(Disk& disk, pb::Plan& plan);

/// Describes, for a message, how `now` differs from `before`. Returns nothing if `now` may resume
/// from a checkpoint of `before`. Threads, limits and the paths of stamped files are not compared.
/// The output folder is compared only if the job has validation files.
std::optional<std::string> difference(const pb::Plan& before, const pb::Plan& now);

}  // namespace troupe
