#include "runtime/base/tokens.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/base/tokens.cpp"
#include <hwy/foreach_target.h>

#include "runtime/base/bit_positions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

constexpr size_t kBlock = 64;
using Bytes = hn::CappedTag<uint8_t, kBlock>;

/// Returns a mask with one bit for each of 64 bytes, which is set if the byte passes `test`.
template <class Test>
HWY_INLINE uint64_t bits_of_block(const char* block, Test test) {
  const Bytes d;
  uint64_t bits = 0;
  for (size_t i = 0; i < kBlock; i += hn::Lanes(d)) {
    uint64_t part = 0;
    hn::StoreMaskBits(d, test(hn::LoadU(d, reinterpret_cast<const uint8_t*>(block) + i)),
                      reinterpret_cast<uint8_t*>(&part));
    bits |= part << i;
  }
  return bits;
}

/// Returns the mask of the 64 bytes from `offset`. Bytes past the end of the line fail the test.
template <class Test>
HWY_INLINE uint64_t bits_where(std::string_view line, size_t offset, Test test) {
  const size_t left = line.size() - offset;
  if (left >= kBlock) return bits_of_block(line.data() + offset, test);
  if (left == 0) return 0;
  if (offset > 0) return bits_of_block(line.end() - kBlock, test) >> (kBlock - left);
  std::array<char, kBlock> padded{};
  line.copy(padded.data(), left);
  return bits_of_block(padded.data(), test) & ((uint64_t{1} << left) - 1);
}

uint32_t* find_word_edges(std::string_view line, uint32_t* out) {
  const auto in_word = [](auto bytes) HWY_ATTR { return hn::Gt(bytes, hn::Set(Bytes(), ' ')); };
  uint64_t carry = 0;
  for (size_t offset = 0; offset <= line.size(); offset += kBlock) {
    const uint64_t bits = bits_where(line, offset, in_word);
    out = write_positions(bits ^ (bits << 1 | carry), offset, out);
    carry = bits >> 63;
  }
  return out;
}

uint32_t* find_separators(std::string_view line, uint8_t separator, uint32_t* out) {
  const auto is_separator = [&](auto bytes)
                                HWY_ATTR { return hn::Eq(bytes, hn::Set(Bytes(), separator)); };
  for (size_t offset = 0; offset < line.size(); offset += kBlock) {
    out = write_positions(bits_where(line, offset, is_separator), offset, out);
  }
  return out;
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(find_word_edges);
HWY_EXPORT(find_separators);

uint32_t* Tokens::start(std::string_view line, uint32_t step, uint32_t gap) {
  line_ = line.data();
  step_ = step;
  gap_ = gap;
  if (edges_.size() < line.size() + 32) edges_.resize(line.size() + 32);
  return edges_.data();
}

void Tokens::split_words(std::string_view line) {
  uint32_t* first = start(line, 2, 0);
  size_ = static_cast<size_t>(HWY_DYNAMIC_DISPATCH(find_word_edges)(line, first) - first) / 2;
}

void Tokens::split_cells(std::string_view line, char separator) {
  uint32_t* first = start(line, 1, 1);
  // The first cell begins as if there were a separator at position -1.
  *first = UINT32_MAX;
  uint32_t* last =
      HWY_DYNAMIC_DISPATCH(find_separators)(line, static_cast<uint8_t>(separator), first + 1);
  *last = static_cast<uint32_t>(line.size());
  size_ = static_cast<size_t>(last - first);
}

}  // namespace troupe
#endif
