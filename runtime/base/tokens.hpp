#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace troupe {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// Returns whether `c` is a space, a tab or any other ASCII control byte below the space.
constexpr bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

/// Splits a line into words or cells, examining 64 bytes at a time. The pieces are views into the
/// line, and are valid until the next split.
class Tokens {
 public:
  /// Splits at runs of white space.
  void split_words(std::string_view line);
  /// Splits at each separator, so that pieces may be empty.
  void split_cells(std::string_view line, char separator);

  size_t size() const { return size_; }
  std::string_view operator[](size_t i) const {
    const uint32_t begin = edges_[i * step_] + gap_;
    return {line_ + begin, edges_[i * step_ + 1] - begin};
  }

 private:
  uint32_t* start(std::string_view line, uint32_t step, uint32_t gap);

  const char* line_ = nullptr;
  /// After `split_words`, the begin and end of each word. After `split_cells`, the position of each
  /// separator.
  std::vector<uint32_t> edges_;
  uint32_t step_ = 0;
  uint32_t gap_ = 0;
  size_t size_ = 0;
};

}  // namespace troupe
