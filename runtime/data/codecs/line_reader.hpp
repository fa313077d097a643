#pragma once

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

  /// `path` is for messages.
  LineReader(std::unique_ptr<Source> source, std::string path)
      : source_(std::move(source)), path_(std::move(path)) {}

  /// The next line, without its newline. It lives as long as `block()` of this moment does.
  std::optional<std::string_view> next() { return next_after(0); }
  /// As `next`, but a line that is longer is cut at the first white space past so many bytes.
  std::optional<std::string_view> next_piece(size_t bytes);
  /// Whether the last piece was cut so.
  bool is_within_line() const { return within_line_; }
  /// The last line again, joined with the next. Empty if there is no next.
  std::optional<std::string_view> extend(std::string_view last);
  const Block& block() const { return block_; }
  /// The bytes of all lines so far, newlines included.
  uint64_t position() const { return position_; }

 private:
  std::optional<std::string_view> next_after(size_t searched);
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
