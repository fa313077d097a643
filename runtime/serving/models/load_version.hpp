#pragma once

// This file makes a version from a saved model or a checkpoint. `current` is the version that is
// being served, or null. The new one shares with it whatever has not changed.

#include "runtime/host/disk.hpp"
#include "runtime/serving/models/served_models.hpp"

namespace troupe {

/// Loads `model`, which is the manifest in the source's folder. It is verified in full, unless it
/// is a large export for serving and nothing is being served.
ModelVersion load_version(Disk& disk, const ModelSource& source, pb::SavedModel model,
                          const ModelVersion* current);
/// Loads the checkpoint that has been published in the source's state folder.
ModelVersion load_version(Disk& disk, const ModelSource& source, const pb::Publication& publication,
                          const ModelVersion* current);

}  // namespace troupe
