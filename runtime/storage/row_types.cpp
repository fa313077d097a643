#include "runtime/storage/row_types.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>

#include "runtime/base/little_endian.hpp"

namespace troupe {
namespace {

constexpr float kLargestByte = 127;

// These two convert IEEE half floats, which the compilers that build troupe do not all have. They
// work even while the processor treats denormal floats as zeros.

uint16_t to_half(float value) {
  const float size = std::abs(value);
  if (size >= 65520) {
    throw Error("the weight {} is too large for float16\n  choose --row-type float32 or int8",
                value);
  }
  const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) + (exponent + 14) * 1024 + steps);
}

float from_half(uint16_t half) {
  const uint32_t bits = half & 0x7FFFU;
  const float size = bits < 1024 ? static_cast<float>(bits) * 0x1p-24F
                                 : std::bit_cast<float>((bits << 13) + (112U << 23));
  return std::bit_cast<float>(std::bit_cast<uint32_t>(size) | (half & 0x8000U) << 16);
}

}  // namespace

std::string name_of(pb::RowType type) { return absl::AsciiStrToLower(pb::RowType_Name(type)); }

pb::RowType parse_row_type(std::string_view name) {
  for (const pb::RowType type : {pb::FLOAT32, pb::FLOAT16, pb::INT8}) {
    if (name == name_of(type)) return type;
  }
  throw UsageError("there is no --row-type {}\n  choose float32, float16 or int8", quote(name));
}

size_t row_bytes(pb::RowType type, size_t width) {
  return type == pb::INT8 ? sizeof(float) + width : width * (type == pb::FLOAT16 ? 2 : 4);
}

void encode_row(pb::RowType type, std::span<const float> weights, char* bytes) {
  if (type == pb::FLOAT32) {
    std::memcpy(bytes, weights.data(), weights.size_bytes());
  } else if (type == pb::FLOAT16) {
    for (size_t i = 0; i < weights.size(); ++i) {
      const uint16_t half = to_half(weights[i]);
      std::memcpy(bytes + 2 * i, &half, sizeof half);
    }
  } else {
    float largest = 0;
    for (const float weight : weights) largest = std::max(largest, std::abs(weight));
    const float scale = largest / kLargestByte;
    std::memcpy(bytes, &scale, sizeof scale);
    for (size_t i = 0; i < weights.size(); ++i) {
      const float steps = scale == 0 ? 0 : std::nearbyint(weights[i] / scale);
      bytes[sizeof scale + i] =
          static_cast<char>(static_cast<int8_t>(std::clamp(steps, -kLargestByte, kLargestByte)));
    }
  }
}

void decode_row(pb::RowType type, const char* bytes, std::span<float> weights) {
  if (type == pb::FLOAT32) {
    std::memcpy(weights.data(), bytes, weights.size_bytes());
  } else if (type == pb::FLOAT16) {
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] = from_half(load_number<uint16_t>({bytes + 2 * i, 2}));
  } else {
    const auto scale = load_number<float>({bytes, sizeof(float)});
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] = scale * static_cast<float>(static_cast<int8_t>(bytes[sizeof scale + i]));
  }
}

}  // namespace troupe
