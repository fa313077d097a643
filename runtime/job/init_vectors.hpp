#pragma once

// This file has the steps of resolving a job that concern --init-vectors. The shards load the
// vectors later.

#include <optional>

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// If a training job's --init-from names a file, and not a model's folder, takes it as
/// --init-vectors.
void take_vectors_from_init_from(Disk& disk, pb::Job& asked);

/// Returns the width of the vectors in the job's --init-vectors, if it has that flag.
std::optional<uint32_t> width_of_vectors(Disk& disk, const pb::Job& job);

/// Reads the job's --init-vectors, and throws unless they are well formed and fit their table. If
/// the job saves a model, adds their names to its dictionary.
void check_init_vectors(const Host& host, pb::Job& resolved);

}  // namespace troupe
