#pragma once

#include "runtime/host/disk.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Gives a new store the rows of the job's --init-vectors that belong to its partitions. Of several
/// names with one key, the first counts. If the job has a vocabulary, other ids are left out.
void load_starting_vectors(Disk& disk, const pb::Job& job, ParameterStore& store);

}  // namespace troupe
