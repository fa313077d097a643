#include "runtime/data/formats/column_names.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <vector>

namespace troupe {
namespace {

// Each list has a space before and after every word.
constexpr const char* kRowNumbers = " id rowid index idx row rownum rownumber rownames ";
constexpr const char* kCodes =
    " id uid uuid guid sku zip zipcode postcode postalcode code key isbn ean upc asin phone hash ";
/// A column that is called just this holds a code. With a further word, it may be a quantity.
constexpr const char* kThings =
    " user item customer product store shop movie account session device ";
constexpr const char* kWordsThatEndInId =
    " acid aid avoid bid covid fluid grid humid hybrid invalid kid lipid liquid mid paid prepaid "
    "rapid"
    " solid steroid thyroid unpaid valid void ";
constexpr const char* kQuantities =
    " age amount balance cost count date day days distance duration height hour hours income length"
    " minutes month months num price quantity rank revenue salary score seconds size step t time "
    "timestamp total"
    " ts week weeks weight width year years ";

bool lists(const char* words, const std::string& word) {
  return absl::StrContains(words, " " + word + " ");
}

/// Splits a name such as "user_id", "User ID" or "userId" into words in lower case.
std::vector<std::string> words_of_name(const std::string& name) {
  std::vector<std::string> words;
  char before = ' ';
  for (const char c : name) {
    const auto is = [](auto test, char some) { return test(static_cast<unsigned char>(some)); };
    if (is(absl::ascii_isalpha, c)) {
      if (!is(absl::ascii_isalpha, before) ||
          (is(absl::ascii_isupper, c) && is(absl::ascii_islower, before)))
        words.emplace_back();
      words.back() += absl::ascii_tolower(static_cast<unsigned char>(c));
    }
    before = c;
  }
  return words;
}

}  // namespace

NameHint hint_of_name(const std::string& name) {
  const std::vector<std::string> words = words_of_name(name);
  if (words.empty()) return NameHint::kNone;
  const std::string& last = words.back();
  if (words.size() <= 2 && lists(kRowNumbers, words.size() == 1 ? last : words[0] + last))
    return NameHint::kRowNumber;
  if (lists(kCodes, last) || (words.size() == 1 && lists(kThings, last)) ||
      (last.ends_with("id") && !lists(kWordsThatEndInId, last))) {
    return NameHint::kCode;
  }
  for (const std::string& word : words) {
    if (lists(kQuantities, word)) return NameHint::kQuantity;
  }
  return words[0] == "id" ? NameHint::kCode : NameHint::kNone;
}

}  // namespace troupe
