#pragma once

// This file reads the weights of a saved model or a checkpoint into the form in which they are
// served. The optimiser's state is never kept.

#include "runtime/serving/models/served_weights.hpp"

namespace troupe {

/// Whether the two lists have tables of the same sizes, in the same order.
bool has_same_shapes(const TableSpecs& a, const TableSpecs& b);

/// Loads a saved model. An export for serving is only mapped, and its blocks are verified when they
/// are first read. The rows of any other model are copied to `place`. Throws if a file is missing
/// or damaged.
ServedWeights load_served_weights(Disk& disk, const std::string& folder,
                                  const pb::SavedModel& model, ScratchFile::Place place);

/// Loads a published checkpoint, whose tables are `specs`. `earlier` may be null. If it came from
/// the start of the same chains, only the files that it lacks are read.
ServedWeights load_served_weights(Disk& disk, const std::string& state,
                                  const pb::Publication& publication, const TableSpecs& specs,
                                  const ServedWeights* earlier);

}  // namespace troupe
