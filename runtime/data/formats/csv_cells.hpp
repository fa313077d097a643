#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// The cells of a CSV row, without their quotes and the white space around them. The cells are
/// valid until the next `split`, and no longer than the row itself.
class CsvCells {
 public:
  /// Throws if a quoted cell is not closed, or is followed by more text.
  void split(std::string_view row, char delimiter);
  size_t size() const { return cells_.size(); }
  std::string_view operator[](size_t i) const { return cells_[i]; }

 private:
  std::vector<std::string_view> cells_;
  /// The text of the quoted cells, with each doubled quote made single.
  std::string unescaped_;
};

bool ends_within_quotes(std::string_view row, char delimiter);
/// Returns whichever of comma, semicolon, tab and vertical bar occurs most often outside quotes.
char guess_delimiter(std::string_view header);

/// How many spellings count as a missing value. Each level includes those before it.
enum class Missing {
  /// An empty cell, and the words that R, SQL, Hive and spreadsheets write, such as NA and NULL.
  kClassic,
  /// What other programs write too, such as NaN, None and a question mark.
  kCategory,
  /// Also words that could be the name of a category but not a number, such as "none" and "-".
  kNumber
};

bool is_missing(std::string_view cell, Missing level);
/// Parses `cell` as a number that a float can hold. If the delimiter is a semicolon, a comma is
/// read as a decimal point.
std::optional<double> number_in(std::string_view cell, char delimiter);
/// Removes a zero fraction from a whole number. pandas writes 3 as 3.0 in a column with missing
/// values, and both must be the same category.
std::string_view without_zero_fraction(std::string_view cell, char delimiter);

}  // namespace troupe
