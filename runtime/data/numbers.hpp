#pragma once

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace troupe {

inline constexpr std::string_view kNotAnId = "is not a whole number from 0 to 18446744073709551615";
inline constexpr std::string_view kNotANumber = "is not a finite number";

/// Empty unless all of `text` is a number that fits.
inline std::optional<uint64_t> parse_id(std::string_view text) {
  uint64_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return id;
}

/// Empty unless all of `text` is a finite number.
template <class Float>
std::optional<Float> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Float value = 0;
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace troupe
