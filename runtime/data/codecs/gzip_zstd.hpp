#pragma once

#include <memory>
#include <string>

#include "runtime/data/codecs/lookahead.hpp"

namespace troupe {

/// These return the content of a gzip or a zstd file, with all its concatenated members or frames.
/// Reading a file that is cut short or fails its checksum throws an Error that names `path`.
std::unique_ptr<Source> decode_gzip(std::unique_ptr<Lookahead> file, const std::string& path);
std::unique_ptr<Source> decode_zstd(std::unique_ptr<Lookahead> file, const std::string& path);

}  // namespace troupe
