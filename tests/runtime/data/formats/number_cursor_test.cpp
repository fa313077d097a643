#include "runtime/data/formats/number_cursor.hpp"

#include <doctest/doctest.h>

#include "runtime/base/random.hpp"

namespace troupe {
namespace {

/// Returns a random word that is mostly digits. Half of the words have a decimal point.
std::string numberlike(Random& random) {
  std::string word;
  for (uint32_t left = 1 + random.below(random.below(2) == 0 ? 11 : 25); left > 0; --left) {
    word +=
        static_cast<char>(random.below(60) == 0 ? 33 + random.below(223) : '0' + random.below(10));
  }
  if (random.below(2) == 0) word[random.below(std::min<uint32_t>(word.size(), 9))] = '.';
  return word;
}

TEST_CASE(
    "a cursor reads each word as the library's parsers do, and passes only what it has read") {
  Random random{1};
  const std::array<std::string, 5> gaps{" ", " ", "\t", "  ", " \r"};
  for (int i = 0; i < 100'000; ++i) {
    const std::string word = i == 0   ? "18446744073709551615"
                             : i == 1 ? "18446744073709551616"
                                      : numberlike(random);
    const std::string next = random.below(4) == 0 ? "" : "7";
    const std::string line = word + (next.empty() && i % 2 == 0 ? "" : gaps.at(i % 5)) + next;
    const std::string padding(NumberCursor::kPadding, '\0');
    const std::string padded = padding + line + padding;
    const auto agrees = [&](auto read, auto expected) {
      NumberCursor cursor({&padded[padding.size()], line.size()});
      typename decltype(expected)::value_type value = 0;
      if (!(cursor.*read)(value)) return !expected && cursor.word() == word;
      return value == expected && cursor.word() == next;
    };
    const bool all_agree = agrees(&NumberCursor::read_id, parse_id(word)) &&
                           agrees(&NumberCursor::read_count, parse_id(word)) &&
                           agrees(&NumberCursor::read_number, parse_number<float>(word));
    REQUIRE_MESSAGE(all_agree, line);
  }
}

TEST_CASE("a cursor reads id:number as the library's parsers do, or stays on the word") {
  Random random{2};
  PaddedLine padded;
  size_t pairs = 0;
  for (int i = 0; i < 100'000; ++i) {
    const std::string index = i % 97 == 0 ? "" : numberlike(random);
    const std::string value = i % 89 == 0 ? "" : numberlike(random).substr(0, i % 3 == 0 ? 1 : 25);
    const std::string word = index + ":" + value;
    const std::string next = i % 2 == 0 ? "" : "7";
    NumberCursor cursor = padded.read(next.empty() ? word : word + " " + next);
    uint64_t id = 0;
    float number = 0;
    const bool is_read = cursor.read_pair(id, number);
    pairs += is_read ? 1 : 0;
    const bool agrees = is_read ? id == parse_id(index) && number == parse_number<float>(value) &&
                                      cursor.word() == next
                                : cursor.word() == word;
    REQUIRE_MESSAGE(agrees, word);
  }
#ifdef __SSE2__
  CHECK(pairs > 20'000);
#endif
}

}  // namespace
}  // namespace troupe
