#pragma once

#include <optional>

#include "messages/wire.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

/// Returns the key under which a task's parsed records are cached. The key changes with everything
/// that the records visibly depend on: the file, the input's description, the pipe command, and the
/// files and variables that the command names. Returns nothing if the task must not be cached.
std::optional<std::string> cache_key(Disk& disk, const pb::Input& input, const pb::Task& task);

}  // namespace troupe
