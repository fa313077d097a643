#pragma once

// This folder turns a file's bytes into lines or RecordIO records, decompressing gzip, zstd and
// Snappy on the way. It also writes RecordIO. Nothing here knows what a record means. Compressed
// data or a chunk that is damaged or cut short always throws an Error, and is never skipped.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/host/stream.hpp"

namespace troupe {

/// Cuts a source into lines without copying them.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = size_t{64} << 20;
  using Block = std::shared_ptr<char[]>;  // NOLINT(*-avoid-c-arrays)

  /// `path` is used only in error messages.
  LineReader(std::unique_ptr<Source> source, std::string path)
      : source_(std::move(source)), path_(std::move(path)) {}

  /// Returns the next line without its newline, or nothing at the end. To keep the line beyond the
  /// next call, keep a copy of the pointer that `block()` returns now.
  std::optional<std::string_view> next() { return next_after(0); }
  /// Returns the next line like `next`, but in pieces if it is longer than `bytes`. A piece ends at
  /// the first white space after that many bytes.
  std::optional<std::string_view> next_piece(size_t bytes);
  /// Whether the last result of `next_piece` ended in the middle of a line.
  bool is_within_line() const { return within_line_; }
  /// Joins `last`, which must be the line that was returned last, with the line after it. Returns
  /// false if no line follows. Either way, `last` then points into `block()`.
  bool extend(std::string_view& last);
  /// Undoes `extend`: returns the first `size` bytes of `last`, and puts the lines after them back.
  std::string_view shorten(std::string_view last, size_t size);
  /// The buffer that the last line points into.
  const Block& block() const { return block_; }
  /// The number of bytes in all the lines that have been returned, newlines included.
  uint64_t position() const { return position_; }

 private:
  /// Returns the next line, ignoring any newline in its first `searched` bytes.
  std::optional<std::string_view> next_after(size_t searched);
  /// Puts back `last` and its newline, and returns how many bytes that is.
  size_t put_back(std::string_view last);
  bool read_more();
  std::string_view take(size_t length, size_t newline);

  std::unique_ptr<Source> source_;
  std::string path_;
  Block block_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t position_ = 0;
  bool ended_ = false;
  bool within_line_ = false;
};

}  // namespace troupe
