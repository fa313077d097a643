#include "runtime/params/exchange/initializer.hpp"

#include <cmath>
#include <numbers>

#include "runtime/base/hash.hpp"
#include "runtime/base/random.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/params/exchange/initializer.cpp"
#include <hwy/foreach_target.h>

#include "runtime/base/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

/// Fills `row` with values that are uniform within +-`range`. Each is a 32-bit hash of the row's
/// seed and its column, read as a signed fraction.
void fill_uniform(uint64_t seed, float range, std::span<float> row) {
  for_each_vector(0, row.size(), [&](auto d, size_t at) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> u;
    auto x = hn::Iota(u, static_cast<uint32_t>(seed + at));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(u, 0x7feb352dU));
    x = hn::Add(x, hn::Set(u, static_cast<uint32_t>(seed >> 32)));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), hn::Set(u, 0x846ca68bU));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(u, 0x7feb352dU));
    const auto value = hn::ConvertTo(d, hn::BitCast(hn::RebindToSigned<decltype(d)>(), x));
    hn::StoreU(hn::Mul(value, hn::Set(d, range * 0x1p-31F)), d, &row[at]);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(fill_uniform);

Initializer::Initializer(uint64_t seed, const pb::TableSpec& table)
    : table_seed_(stable_hash(table.name(), seed)),
      range_(table.init_range()),
      stddev_(table.init_stddev()),
      value_(table.init_value()) {}

void Initializer::fill(uint64_t key, std::span<float> row) const {
  if (stddev_ != 0) {
    Random random{table_seed_, key};
    // The Box-Muller transform turns two uniform numbers into a normal one.
    for (float& value : row) {
      const double radius = std::sqrt(-2 * std::log(1 - random.unit()));
      value = stddev_ * static_cast<float>(radius * std::cos(2 * std::numbers::pi * random.unit()));
    }
  } else if (range_ == 0) {
    std::fill(row.begin(), row.end(), value_);
  } else {
    HWY_DYNAMIC_DISPATCH(fill_uniform)(mix(mix(key) ^ table_seed_), range_, row);
  }
}

}  // namespace troupe
#endif
