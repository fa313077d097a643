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

/// Returns a hash of what the user asked for, which leaves out the settings that may change when a
/// job resumes. `more` is whatever else decides the job, such as the text of a graph file.
uint64_t hash_of_request(const pb::Job& asked, std::string_view more);

/// Returns the job with which to resume from a checkpoint of `before`. It is `before`, with all
/// that troupe chose for it, but it has the settings of `now` that may change.
pb::Job resumed_job(pb::Job before, const pb::Job& now);

/// Works like `difference` for two jobs of which one is a stream, but leaves out their validation
/// files. `now` need not be resolved.
std::optional<std::string> difference_of_streams(const pb::Job& before, const pb::Job& now);

/// Describes, for a message, how `now` differs from `before`. Returns nothing if `now` may resume
/// from a checkpoint of `before`. Threads, limits and the paths of stamped files are not compared.
/// The output folder is compared only if the job has validation files.
std::optional<std::string> difference(const pb::Plan& before, const pb::Plan& now);

}  // namespace troupe
