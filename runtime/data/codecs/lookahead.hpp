#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/host/stream.hpp"

namespace troupe {

/// A source whose next bytes can be inspected before they are consumed. Once those have been read,
/// `read` passes straight through, without a copy. A view is valid until the next call.
class Lookahead final : public Source {
 public:
  explicit Lookahead(std::unique_ptr<Source> file) : owned_(std::move(file)), file_(*owned_) {}
  /// Reads from a source that must outlive this object.
  explicit Lookahead(Source& file) : file_(file) {}

  /// Returns the buffered bytes without consuming them. There are at least `wanted` of them, unless
  /// the file ends first.
  std::string_view peek(size_t wanted);
  /// Works like `peek`, but stops waiting for more as soon as the bytes include one of `ends`. So a
  /// program that writes one line and waits for the answer is not kept waiting.
  std::string_view peek_until(std::string_view ends, size_t wanted);
  void take(size_t count) { begin_ += count; }

  size_t read(std::span<char> out) override;

 private:
  std::unique_ptr<Source> owned_;
  Source& file_;
  std::vector<char> buffer_ = std::vector<char>(65536);
  size_t begin_ = 0;
  size_t end_ = 0;
  bool ended_ = false;
};

}  // namespace troupe
