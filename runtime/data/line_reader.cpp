#include "runtime/data/line_reader.hpp"

#include <algorithm>

#include "runtime/error.hpp"

namespace troupe {
namespace {

/// Below the size at which malloc maps fresh pages for every block.
constexpr size_t kBlockBytes = size_t{120} << 10;

}  // namespace

std::optional<std::string_view> LineReader::next() {
  size_t searched = 0;
  do {
    const std::string_view unread(block_.get() + begin_, end_ - begin_);
    const size_t length = unread.find('\n', searched);
    if (length != std::string_view::npos) return take(length, 1);
    searched = unread.size();
  } while (read_more());
  if (searched == 0) return std::nullopt;
  return take(searched, 0);
}

std::string_view LineReader::take(size_t length, size_t newline) {
  const std::string_view line(block_.get() + begin_, length);
  begin_ += length + newline;
  position_ += length + newline;
  return line;
}

bool LineReader::read_more() {
  if (ended_) return false;
  if (end_ == capacity_) {
    const size_t partial = end_ - begin_;
    if (partial > kMaxLineBytes) {
      throw Error(
          "{}: a line is longer than 64 MiB\n  records must end with a newline (LF or CRLF)",
          path_);
    }
    capacity_ = std::clamp(2 * partial, kBlockBytes, kMaxLineBytes + 1);
    Block fresh(new char[capacity_]);
    std::copy_n(block_.get() + begin_, partial, fresh.get());
    block_ = std::move(fresh);
    begin_ = 0;
    end_ = partial;
  }
  const size_t count = source_->read({block_.get() + end_, capacity_ - end_});
  end_ += count;
  ended_ = count == 0;
  return !ended_;
}

}  // namespace troupe
