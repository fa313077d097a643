#pragma once

#include <memory>
#include <string>

#include "runtime/host/stream.hpp"

namespace troupe {

/// Whether the members of an archive are tables, which must then all start with the same line.
/// Members that start with `{` are JSON lines, and have no such line.
enum class Headers { kNone, kSame };

/// Returns the content of a file that is plain, or is packed by gzip, zstd, bzip2, xz, zip or tar,
/// in up to five layers. It tells these apart by their first bytes, and never seeks.
///
/// Concatenated streams are all read. An archive gives its members that are data in turn, each with
/// its own header line, and with a newline between two if the first lacks one. Any other bytes stay
/// as they are. A file that is cut short, damaged or encrypted throws an Error that names `path`,
/// either here or when it is read.
std::unique_ptr<Source> decompress(std::unique_ptr<Source> file, const std::string& path,
                                   Headers headers = Headers::kNone);

/// Undoes one layer of gzip or zstd and nothing else, so that a pipe command such as `bzcat` or
/// `tar -xO` gets the bytes that it expects.
std::unique_ptr<Source> decompress_for_pipe(std::unique_ptr<Source> file, const std::string& path);

/// Whether both `decompress` and `as_utf8_lines` would leave the file as it is, so that a reader
/// can start at any of its lines. It consumes the start of `file`.
bool can_be_read_from_middle(Source& file);

/// Whether a file that begins with `start` is gzip or zstd. `start` needs at least four bytes.
bool is_compressed(std::string_view start);

}  // namespace troupe
