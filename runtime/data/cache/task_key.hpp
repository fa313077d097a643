#pragma once

#include <optional>

#include "messages/wire.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

/// It changes with all that a task's parsed records follow from, as far as can be seen: the file,
/// the input's description, the pipe command, and the files and variables that it names. Empty if
/// the task must not be cached.
std::optional<std::string> cache_key(Disk& disk, const pb::Input& input, const pb::Task& task);

}  // namespace troupe
