#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace troupe {

/// A stream of bytes to read. A failure is thrown, and never looks like the end of the stream.
class Source {
 public:
  virtual ~Source() = default;
  /// Reads at least one byte into a non-empty buffer, or returns 0 at the end.
  virtual size_t read(std::span<char> buffer) = 0;
  /// Returns the descriptor of the file that the bytes come straight from, or -1 if there is none.
  virtual int descriptor() const { return -1; }

  /// Reads until the buffer is full or the source ends.
  size_t fill(std::span<char> buffer) {
    size_t total = 0;
    while (total < buffer.size()) {
      const size_t count = read(buffer.subspan(total));
      if (count == 0) break;
      total += count;
    }
    return total;
  }

  /// Reads `limit` bytes, or fewer if the source ends. Memory is allocated as the bytes arrive, so
  /// a huge `limit` does no harm.
  std::string read_up_to(size_t limit) {
    std::string bytes;
    for (size_t size = 0; size < limit;) {
      bytes.resize(std::min(limit, std::max<size_t>(4 * size, 65536)));
      size += fill(std::span(bytes).subspan(size));
      if (size == bytes.size()) continue;
      bytes.resize(size);
      break;
    }
    return bytes;
  }
};

/// A Source that gives the bytes of `first`, and then those of `rest` unless that is null.
class JoinedSource final : public Source {
 public:
  explicit JoinedSource(std::string first, std::unique_ptr<Source> rest = nullptr)
      : first_(std::move(first)), rest_(std::move(rest)) {}

  size_t read(std::span<char> buffer) override {
    if (position_ == first_.size()) return rest_ ? rest_->read(buffer) : 0;
    const size_t count = first_.copy(buffer.data(), buffer.size(), position_);
    position_ += count;
    return count;
  }

 private:
  std::string first_;
  size_t position_ = 0;
  std::unique_ptr<Source> rest_;
};

/// A file being written.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void write(std::string_view bytes) = 0;
  /// Returns once all that was written would survive a power cut.
  virtual void sync() = 0;
};

}  // namespace troupe
