#pragma once

#include "messages/job.pb.h"

namespace troupe {

/// Replaces each `per_label` layer by one copy for each of the input's labels, and makes the copies
/// of a loss into heads. Without --labels, such layers stay as ordinary ones.
void copy_layers_for_labels(const pb::Input& input, pb::Graph& graph);

}  // namespace troupe
