#pragma once

#include <memory>
#include <string>

#include "runtime/data/codecs/lookahead.hpp"

namespace troupe {

/// Returns a file's text as UTF-8 with LF or CRLF line ends. It converts UTF-16 and UTF-32 that
/// start with a byte-order mark, and lines that end with a carriage return alone. Any other file,
/// including RecordIO and Parquet, passes through unchanged, and only its first line is waited for.
/// Reading text that is not valid in its encoding throws an Error that names `path` and the line.
std::unique_ptr<Source> as_utf8_lines(std::unique_ptr<Source> file, const std::string& path);

/// An encoding with two or four bytes for each unit.
struct WideEncoding {
  /// The name by which iconv knows it.
  const char* name;
  std::string_view mark;
  std::string_view newline;
};

/// Returns the encoding whose byte-order mark the file starts with, or null if there is none.
const WideEncoding* wide_encoding_of(Lookahead& file);

/// Whether the file is text of single bytes whose lines end with a carriage return alone.
bool has_carriage_return_lines(Lookahead& file);

/// Whether a file that begins with `start` is RecordIO or Parquet.
bool is_binary_format(std::string_view start);

}  // namespace troupe
