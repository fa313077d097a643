#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <array>
#include <bit>
#include <string>
#include <utility>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {

/// Reads the numbers of a line in one pass, many digits at a time. It gives the same values as
/// `parse_id` and `parse_number`. If a word is not a valid number, a read returns false and the
/// cursor stays on that word. The reads return a bool because a std::optional would go through
/// memory and double the time.
class NumberCursor {
 public:
  /// This many bytes before and after the line must be readable, and must be NULs.
  static constexpr size_t kPadding = 32;

  explicit NumberCursor(std::string_view line) : next_(line.data()), end_(line.end()) {
    move_past(next_);
  }

  bool at_end() const { return next_ == end_; }
  /// Returns the word at the cursor, which is empty at the end of the line.
  std::string_view word() const { return {next_, std::find_if(next_, end_, is_space)}; }
  void skip() { move_past(word().end()); }
  size_t words_left() const {
    size_t words = 0;
    for (NumberCursor rest = *this; !rest.at_end(); rest.skip()) ++words;
    return words;
  }

  /// Reads a whole number like `read_id`, but is fastest for a single digit, which a count nearly
  /// always is.
  bool read_count(uint64_t& count) {
    const auto digit = static_cast<uint8_t>(next_[0] - '0');
    if (digit > 9 || next_[1] != ' ' || is_space(next_[2])) [[unlikely]] {
      return read_by(parse_id, count);
    }
    next_ += 2;
    count = digit;
    return true;
  }

  bool read_id(uint64_t& id) {
    if (const char* end = id_before(is_space, id)) [[likely]] {
      move_past(end);
      return true;
    }
    return read_by(parse_id, id);
  }

  /// Reads a word of the form id:number. It may also fail on a valid word, if the id is written in
  /// an unusual way.
  bool read_pair(uint64_t& id, float& number) {
    // An index seldom has more than eight digits, and those are the quickest to read.
    const Digits index = digits(next_);
    const char* colon = next_ + index.count;
    id = index.value;
    if (index.count == 0 || *colon != ':') colon = id_before([](char c) { return c == ':'; }, id);
    if (colon == nullptr) return false;
    // Most values are a single 1.
    if (const auto digit = static_cast<uint8_t>(colon[1] - '0'); digit <= 9 && is_space(colon[2])) {
      number = digit;
      move_past(colon + 2);
      return true;
    }
    const char* start = std::exchange(next_, colon + 1);
    if (read_number(number)) return true;
    next_ = start;
    return false;
  }

  /// Reads a float. The fast path divides two integers as doubles, and rounds the quotient to a
  /// float. With at most eight decimals, no such quotient is close enough to the midpoint of two
  /// floats for the double rounding to matter.
  bool read_number(float& number) {
    const Digits whole = digits(next_);
    const char* at = next_ + whole.count;
    const bool has_point = *at == '.';
    const Digits decimals = digits(at += has_point ? 1 : 0);
    at += decimals.count;
    if (whole.count - 1 > 6 || !is_space(*at)) [[unlikely]] {
      return read_by(parse_number<float>, number);
    }
    move_past(at);
    const auto power = static_cast<int64_t>(kPowers[decimals.count]);
    const auto scaled = static_cast<int64_t>(whole.value * power + decimals.value);
    number = static_cast<float>(static_cast<double>(scaled) / static_cast<double>(power));
    return true;
  }

 private:
  struct Digits {
    uint64_t value;
    size_t count;
  };
  static constexpr std::array<uint64_t, 9> kPowers{
      1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};

  /// Loads eight bytes, and turns each ASCII digit into its value from 0 to 9.
  static uint64_t load(const char* at) { return fast_float::read_u64(at) ^ 0x3030303030303030; }
  /// Returns a mask whose lowest set bit is in the first of the eight bytes that is not a digit.
  static uint64_t others(const char* at) {
    return ((load(at) + 0x7676767676767676) | load(at)) & 0x8080808080808080;
  }
  /// Returns the number that eight digits spell, given in the form that `load` returns.
  static uint64_t value(uint64_t eight) {
    const uint64_t pairs = (eight * 2561 >> 8) & 0x00ff00ff00ff00ff;
    const uint64_t fours = (pairs * 6553601 >> 16) & 0x0000ffff0000ffff;
    return fours * 42949672960001 >> 32;
  }
  /// Returns the value and the count of the digits that begin at `at`, up to eight of them.
  static Digits digits(const char* at) {
    const auto count = static_cast<size_t>(std::countr_zero(others(at))) / 8;
    return {value(load(at) << (32 - 4 * count) << (32 - 4 * count)), count};
  }

#ifdef __SSE2__
  static __m128i sixteen(const char* at) {
    return _mm_xor_si128(_mm_loadu_si128(reinterpret_cast<const __m128i*>(at)), _mm_set1_epi8('0'));
  }
  /// Returns a mask of the 32 bytes at `at`, with a bit set for each byte that is a digit.
  static uint32_t digit_bits(const char* at) {
    const auto not_digits = [](const char* some) {
      return static_cast<uint32_t>(
          _mm_movemask_epi8(_mm_adds_epu8(sixteen(some), _mm_set1_epi8(0x76))));
    };
    return ~(not_digits(at) | not_digits(at + 16) << 16);
  }
  /// Returns the value of the last sixteen digits before `end`, or of all `length` digits if there
  /// are fewer.
  static uint64_t last_sixteen(const char* end, size_t length) {
    const __m128i places = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m128i digits = sixteen(end - 16);
    if (length < 16) digits &= _mm_cmplt_epi8(places, _mm_set1_epi8(static_cast<char>(length)));
    const __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(2561)), 8);
    const __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    const auto eights = static_cast<uint64_t>(_mm_cvtsi128_si64(
        _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10'000))));
    return (eights & UINT32_MAX) * kPowers[8] + (eights >> 32);
  }
#endif

  /// The fast path for an id. If the digits at the cursor are followed by a byte that `ends_id`
  /// accepts, it reads them and returns that byte's address. Otherwise it returns null.
  template <class EndsId>
  const char* id_before([[maybe_unused]] EndsId ends_id, [[maybe_unused]] uint64_t& id) const {
#ifdef __SSE2__
    const auto length = static_cast<size_t>(std::countr_one(digit_bits(next_)));
    const char* end = next_ + length;
    // `head` is the value of the digits before the last sixteen. From 1844 on, the id may not fit
    // in 64 bits, so parse_id takes over.
    uint32_t head = 0;
    if (length > 16) {
      head = static_cast<uint32_t>(load(next_)) << (8 * (20 - length) & 31);
      head = ((head * 2561 >> 8) & 0x00ff00ff) * 6553601 >> 16;
    }
    if (length - 1 < 20 && head < 1844 && ends_id(*end)) [[likely]] {
      id = head * kPowers[8] * kPowers[8] + last_sixteen(end, length);
      return end;
    }
#endif
    return nullptr;
  }

  void move_past(const char* word_end) {
    if (word_end[0] == ' ' && !is_space(word_end[1])) [[likely]] {
      next_ = word_end + 1;
    } else {
      next_ = std::find_if_not(word_end, end_, is_space);
    }
  }

  template <class Number>
  bool read_by(std::optional<Number> (*parse)(std::string_view), Number& number) {
    const auto [parsed, word_end] = parse_word(*this, parse);
    if (!parsed) return false;
    number = *parsed;
    move_past(word_end);
    return true;
  }
  /// Parses the word at `at` on the slow path. It takes a copy of the cursor, so that the caller's
  /// cursor can stay in registers.
  template <class Parse>
  [[gnu::noinline]] static auto parse_word(NumberCursor at, Parse parse) {
    return std::pair(parse(at.word()), at.word().end());
  }

  const char* next_;
  const char* end_;
};

/// Keeps a copy of a line, with the padding that a NumberCursor needs.
class PaddedLine {
 public:
  /// Copies `line`, and returns a cursor at its start. The cursor is valid until the next call.
  NumberCursor read(std::string_view line) {
    if (text_.size() < line.size() + 2 * kPadding) text_.resize(line.size() + 2 * kPadding);
    std::fill_n(&text_[kPadding + line.copy(&text_[kPadding], line.size())], kPadding, '\0');
    return NumberCursor({&text_[kPadding], line.size()});
  }
  /// Returns the part of the original `line` of which `word` is the copy.
  std::string_view original_of(std::string_view word, std::string_view line) const {
    return line.substr(static_cast<size_t>(word.data() - &text_[kPadding]), word.size());
  }

 private:
  static constexpr size_t kPadding = NumberCursor::kPadding;
  std::string text_;
};

}  // namespace troupe
