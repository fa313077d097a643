#include "runtime/base/tokens.hpp"

#include <absl/strings/str_split.h>

#include "runtime/base/random.hpp"
#include "tests/fixtures/instruction_sets.hpp"

namespace troupe::test {
namespace {

std::vector<std::string> all_of(const Tokens& tokens) {
  std::vector<std::string> pieces;
  for (size_t i = 0; i < tokens.size(); ++i) pieces.emplace_back(tokens[i]);
  return pieces;
}

}  // namespace

TEST_CASE("lines of every length split as a plain splitter splits them") {
  on_each_instruction_set([] {
    Random random{1};
    Tokens tokens;
    for (size_t length = 0; length < 2000; ++length) {
      std::string line;
      while (line.size() < length % 200) line += "ab\xc3\xff!\t\r "[random.below(8)];
      tokens.split_words(line);
      const std::vector<std::string> words =
          absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
      REQUIRE(all_of(tokens) == words);
      tokens.split_cells(line, '\t');
      const std::vector<std::string> cells = absl::StrSplit(line, '\t');
      REQUIRE(all_of(tokens) == cells);
    }
  });
}

}  // namespace troupe::test
