#pragma once

// This file says what the text of one table cell stands for.

#include <optional>
#include <string_view>

namespace troupe {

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
/// Respells True and TRUE as true, and likewise false, since each program has its own spelling.
inline std::string_view with_plain_truth(std::string_view cell) {
  if (cell.size() == 4 && cell[0] == 'T' && (cell == "True" || cell == "TRUE")) return "true";
  if (cell.size() == 5 && cell[0] == 'F' && (cell == "False" || cell == "FALSE")) return "false";
  return cell;
}

}  // namespace troupe
