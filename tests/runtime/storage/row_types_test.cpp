#include "runtime/storage/row_types.hpp"

#include <cmath>

#include "runtime/base/little_endian.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

uint16_t half_bits_of(float weight) {
  std::string bytes(2, '\0');
  encode_row(pb::FLOAT16, {&weight, 1}, bytes.data());
  return load_number<uint16_t>(bytes);
}

}  // namespace

TEST_CASE("every finite float16 is read as IEEE 754 defines it, and is written back the same") {
  size_t wrong = 0;
  for (int bits = 0; bits < 0x10000; ++bits) {
    const int exponent = (bits >> 10) & 31;
    if (exponent == 31) continue;
    const double size =
        std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    const auto half = static_cast<uint16_t>(bits);
    float weight = 0;
    decode_row(pb::FLOAT16, reinterpret_cast<const char*>(&half), {&weight, 1});
    wrong += weight != (bits < 0x8000 ? size : -size) || half_bits_of(weight) != half ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("float16 rounds to the nearest value, and to the even one in a tie") {
  CHECK(half_bits_of(1 + 0x1p-11F) == 0x3C00);
  CHECK(half_bits_of(1 + 3 * 0x1p-11F) == 0x3C02);
  CHECK(half_bits_of(1.9999F) == 0x4000);
  CHECK(half_bits_of(1e-9F) == 0);
  CHECK(half_bits_of(65519) == 0x7BFF);
  CHECK(error_of([] { half_bits_of(-65520); }) == Has{"too large for float16"});
}

TEST_CASE("int8 gives a row's largest weight 127 steps, and keeps a row of zeros") {
  std::string bytes(row_bytes(pb::INT8, 4), '\0');
  std::vector<float> row{-254, 2.9F, 3.1F, 0.9F};
  encode_row(pb::INT8, row, bytes.data());
  decode_row(pb::INT8, bytes.data(), row);
  CHECK(row == std::vector<float>{-254, 2, 4, 0});
  encode_row(pb::INT8, std::vector<float>(4), bytes.data());
  decode_row(pb::INT8, bytes.data(), row);
  CHECK(row == std::vector<float>(4));
}

}  // namespace troupe::test
