#pragma once

#include <memory>
#include <string>

#include "runtime/host/stream.hpp"

namespace troupe {

/// Returns the content of a gzip, zstd or plain file, which it tells apart by their first bytes.
/// Concatenated gzip members or zstd frames are all read. Reading a compressed file that is cut
/// short or fails its checksum throws an Error that names `path`.
std::unique_ptr<Source> decompress(std::unique_ptr<Source> file, const std::string& path);

/// Whether a file that begins with `start` is gzip or zstd. `start` needs at least four bytes.
bool is_compressed(std::string_view start);

}  // namespace troupe
