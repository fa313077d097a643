#pragma once

#include <span>
#include <string>
#include <string_view>

namespace troupe {

/// Bytes to read. Failures are thrown, and never look like the end.
class Source {
 public:
  virtual ~Source() = default;
  /// Reads at least one byte into a non-empty buffer, or returns 0 at the end.
  virtual size_t read(std::span<char> buffer) = 0;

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
