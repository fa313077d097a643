#include "runtime/data/formats/csv_cells.hpp"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <cfloat>
#include "runtime/base/parse_numbers.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {

bool is_missing(std::string_view cell, Missing level) {
  if (cell.empty()) return true;
  if (cell.size() > 9 || (cell.back() >= '0' && cell.back() <= '9')) return false;
  static const absl::flat_hash_map<absl::string_view, Missing> kSpellings = [] {
    absl::flat_hash_map<absl::string_view, Missing> all;
    for (const char* word : {"NA", "N/A", "#N/A", "NULL", "null", "\\N"})
      all[word] = Missing::kClassic;
    for (const char* word : {"NaN", "nan", "NAN", "-nan", "-NaN", "n/a", "N/a", "na", "<NA>", "#NA",
                             "None", "Null", "(null)", "#NULL!", "NaT", "?"})
      all[word] = Missing::kCategory;
    for (const char* word : {"none", "NONE", "nil", "Na", "Nan", "n.a.", "N.A.", "-", "--", ".",
                             "missing", "Missing", "MISSING", "unknown", "Unknown", "undefined"})
      all[word] = Missing::kNumber;
    return all;
  }();
  const auto found = kSpellings.find({cell.data(), cell.size()});
  return found != kSpellings.end() && found->second <= level;
}

std::optional<double> number_in(std::string_view cell, char delimiter) {
  std::string pointed;
  if (const size_t comma = delimiter == ';' ? cell.find(',') : std::string_view::npos;
      comma != std::string_view::npos) {
    (pointed = cell)[comma] = '.';
    cell = pointed;
  }
  const auto number = parse_number<double>(cell);
  return number && std::abs(*number) <= FLT_MAX ? number : std::nullopt;
}

std::string_view without_zero_fraction(std::string_view cell, char delimiter) {
  if (!cell.ends_with('0')) return cell;
  const size_t point = cell.find_last_not_of('0');
  if (point == std::string_view::npos ||
      !(cell[point] == '.' || (cell[point] == ',' && delimiter == ';'))) {
    return cell;
  }
  const bool is_whole = point > 0 && cell.find_first_not_of("-0123456789") == point;
  return is_whole ? cell.substr(0, point) : cell;
}

}  // namespace troupe
