#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

namespace troupe {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

template <class Number>
void append_number(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// `bytes` must be long enough.
template <class Number>
Number load_number(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

}  // namespace troupe
