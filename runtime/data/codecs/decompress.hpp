#pragma once

#include <memory>
#include <string>

#include "runtime/host/stream.hpp"

namespace troupe {

/// The content of a gzip, zstd or plain file, told apart by its first bytes. All members are read.
/// A file that is cut short or fails its checksum throws an Error that names `path`.
std::unique_ptr<Source> decompress(std::unique_ptr<Source> file, const std::string& path);

/// Whether `decompress` would change a file that starts with these (at least four) bytes.
bool is_compressed(std::string_view start);

}  // namespace troupe
