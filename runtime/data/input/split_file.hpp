#pragma once

#include "runtime/data/input/split.hpp"

namespace troupe {

/// Cuts one file, given as a task for all of it, and appends the pieces to `tasks`. If the file has
/// no records, it warns and appends nothing.
void split_file(const Host& host, const pb::Input& input, TaskSize limit, pb::Task file,
                Tasks& tasks);

}  // namespace troupe
