#pragma once

#include "messages/job.pb.h"
#include "runtime/data/records/window.hpp"

namespace troupe {

/// Sets the delimiter of a file of triples from its first lines, unless the input has one or the
/// lines are separated by tabs or spaces. If the first line is a header, it also sets the order
/// unless the input has one, and returns true.
bool learn_triple_layout(const Window& lines, pb::Input& input);

/// Warns if a file's first lines suggest that its columns are in another order than the input says,
/// or that its first line is a header with unusual names.
void warn_of_doubtful_triples(const Window& lines, const pb::Input& input);

}  // namespace troupe
