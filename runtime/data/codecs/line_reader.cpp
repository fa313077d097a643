#include "runtime/data/codecs/line_reader.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {
namespace {

constexpr size_t kBlockBytes = size_t{120} << 10;

/// A pool of free blocks that all readers share. malloc keeps a freed block for the thread that
/// allocated it, so without the pool each reader would end up holding as much memory as all of them
/// need together.
class SpareBlocks {
 public:
  LineReader::Block take() {
    const std::lock_guard lock(mutex_);
    if (blocks_.empty()) blocks_.emplace_back(new char[kBlockBytes]);
    char* block = blocks_.back().release();
    blocks_.pop_back();
    return {block, [this](char* used) { give_back(Owned(used)); }};
  }

 private:
  using Owned = std::unique_ptr<char[]>;  // NOLINT(*-avoid-c-arrays)
  static constexpr size_t kMaxBlocks = 1024;

  void give_back(Owned block) {
    const std::lock_guard lock(mutex_);
    if (blocks_.size() < kMaxBlocks) blocks_.push_back(std::move(block));
  }

  std::mutex mutex_;
  std::vector<Owned> blocks_;
};

LineReader::Block make_block(size_t bytes) {
  static SpareBlocks spare;
  return bytes == kBlockBytes ? spare.take() : LineReader::Block(new char[bytes]);
}

}  // namespace

size_t LineReader::put_back(std::string_view last) {
  const auto taken = static_cast<size_t>(block_.get() + begin_ - last.data());
  begin_ -= taken;
  position_ -= taken;
  return taken;
}

bool LineReader::extend(std::string_view& last) {
  const size_t size = last.size();
  const size_t taken = put_back(last);
  const std::string_view longer = next_after(taken).value_or("");
  // At the end of the source, what comes back is the same line with its newline.
  const bool is_longer =
      longer.size() > taken || (longer.size() == taken && longer.end() < block_.get() + begin_);
  last = is_longer ? longer : longer.substr(0, size);
  return is_longer;
}

std::string_view LineReader::shorten(std::string_view last, size_t size) {
  return take(size, put_back(last) > size ? 1 : 0);
}

std::optional<std::string_view> LineReader::next_after(size_t searched) {
  do {
    const std::string_view unread(block_.get() + begin_, end_ - begin_);
    const size_t length = unread.find('\n', searched);
    if (length != std::string_view::npos) return take(length, 1);
    searched = unread.size();
  } while (read_more());
  if (searched == 0) return std::nullopt;
  return take(searched, 0);
}

std::optional<std::string_view> LineReader::next_piece(size_t bytes) {
  within_line_ = false;
  size_t searched = 0;
  do {
    const std::string_view unread(block_.get() + begin_, end_ - begin_);
    size_t length =
        std::min(unread.substr(0, bytes).find('\n', searched), std::max(bytes, searched));
    while (length < unread.size() && !is_space(unread[length])) ++length;
    if (length < unread.size()) {
      within_line_ = unread[length] != '\n';
      return take(length, 1);
    }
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
    Block fresh = make_block(capacity_);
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
