#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "runtime/base/error.hpp"

namespace troupe {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

template <class Number>
void append_number(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// Reads a number from the start of `bytes`, which must be long enough to hold it.
template <class Number>
Number load_number(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

/// Appends the length of `part` as four bytes, and then `part` itself.
inline void append_sized(std::string& bytes, std::string_view part) {
  append_number(bytes, static_cast<uint32_t>(part.size()));
  bytes += part;
}

/// Reads values from the front of a string of bytes. Throws an Error if too few bytes are left.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : bytes_(bytes) {}

  bool empty() const { return bytes_.empty(); }
  std::string_view rest() const { return bytes_; }
  std::string_view take(size_t count) {
    if (count > bytes_.size()) throw Error("it ends too early");
    const std::string_view front = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return front;
  }
  template <class Number>
  Number number() {
    return load_number<Number>(take(sizeof(Number)));
  }
  /// Reads a part that `append_sized` wrote.
  std::string_view sized() { return take(number<uint32_t>()); }

 private:
  std::string_view bytes_;
};

}  // namespace troupe
