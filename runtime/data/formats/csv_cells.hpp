#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// The cells of a CSV row, without their quotes and the white space around them. They live until
/// the next split, and no longer than the row.
class CsvCells {
 public:
  /// Throws if a quoted cell is not closed, or is followed by more text.
  void split(std::string_view row, char delimiter);
  size_t size() const { return cells_.size(); }
  std::string_view operator[](size_t i) const { return cells_[i]; }

 private:
  std::vector<std::string_view> cells_;
  /// For cells that had a quote written twice.
  std::string unescaped_;
};

bool ends_within_quotes(std::string_view row, char delimiter);
/// Of comma, semicolon, tab and bar, the one that is most often outside quotes.
char guess_delimiter(std::string_view header);

/// Empty, or one of the words that R, SQL and Hive write for that.
bool is_missing(std::string_view cell);
/// With semicolons between cells, a comma is a decimal point.
std::optional<float> number_in(std::string_view cell, char delimiter);
/// So that 3.0, as pandas writes a column with gaps, is the category 3.
std::string_view without_zero_fraction(std::string_view cell, char delimiter);

}  // namespace troupe
