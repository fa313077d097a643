#include "runtime/data/codecs/lookahead.hpp"

#include <cstring>
#include <utility>

namespace troupe {

std::string_view Lookahead::peek(size_t wanted) {
  if (end_ - begin_ < wanted && begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  while (end_ - begin_ < wanted && !ended_) {
    if (end_ == buffer_.size()) buffer_.resize(2 * end_);
    const size_t count = file_.read(std::span(buffer_).subspan(end_));
    end_ += count;
    ended_ = count == 0;
  }
  return {buffer_.data() + begin_, end_ - begin_};
}

std::string_view Lookahead::peek_until(std::string_view ends, size_t wanted) {
  for (size_t searched = 0;;) {
    const std::string_view bytes = peek(searched + 1);
    if (bytes.size() == searched || bytes.size() >= wanted ||
        bytes.find_first_of(ends, searched) < bytes.size()) {
      return bytes;
    }
    searched = bytes.size();
  }
}

size_t Lookahead::read(std::span<char> out) {
  if (begin_ == end_) return ended_ ? 0 : file_.read(out);
  const size_t count = std::min(out.size(), end_ - begin_);
  std::copy_n(buffer_.data() + begin_, count, out.data());
  take(count);
  return count;
}

}  // namespace troupe
