#pragma once

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/base/error.hpp"

namespace troupe {

inline constexpr std::string_view kNotAnId = "is not a whole number from 0 to 18446744073709551615";
inline constexpr std::string_view kNotANumber = "is not a finite number";

/// Parses an unsigned integer. Returns nothing unless all of `text` is one that fits in 64 bits.
inline std::optional<uint64_t> parse_id(std::string_view text) {
  uint64_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return id;
}

/// Parses up to seven digits, without branching on how many there are. Empty text gives 0. Text
/// that is longer than seven bytes, or is not all digits, gives nullopt. Eight bytes from the start
/// of `text` must be readable.
inline std::optional<uint32_t> parse_short_digits(std::string_view text) {
  if (text.size() > 7) return std::nullopt;
  const size_t bits = 8 * text.size();
  const uint64_t padded =
      fast_float::read_u64(text.data()) << 8 << (56 - bits) | 0x3030303030303030 >> bits;
  if (!fast_float::is_made_of_eight_digits_fast(padded)) return std::nullopt;
  return fast_float::parse_eight_digits_unrolled(padded);
}

/// Returns sign(x) ln(1 + |x|). A model sees counts on this scale, because they span many orders of
/// magnitude.
inline float log_scale(float count) { return std::copysign(std::log(1 + std::abs(count)), count); }

/// Parses a floating-point number. Returns nothing unless all of `text` is a finite number.
template <class Float>
std::optional<Float> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Float value = 0;
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

/// Parses a value of a float slot. Throws an Error that names `slot` unless it is a finite number.
inline float float_of(std::string_view slot, std::string_view text) {
  if (const auto value = parse_number<float>(text)) return *value;
  throw Error("slot {}: {} {}", quote(slot), quote(text), kNotANumber);
}

}  // namespace troupe
