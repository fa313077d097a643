#include "runtime/data/formats/csv_cells.hpp"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_map.h>
#include <cfloat>
#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// Returns the position of the opening quote of the cell that begins at `start`, or kNowhere if the
/// cell is not quoted.
size_t opening_quote(std::string_view row, size_t start, char delimiter) {
  while (start < row.size() && row[start] != delimiter && is_space(row[start])) ++start;
  return start < row.size() && row[start] == '"' ? start : kNowhere;
}

size_t closing_quote(std::string_view row, size_t opening) {
  size_t at = row.find('"', opening + 1);
  while (at != kNowhere && row.substr(at + 1).starts_with('"')) at = row.find('"', at + 2);
  return at;
}

}  // namespace

void CsvCells::split(std::string_view row, char delimiter) {
  cells_.clear();
  unescaped_.clear();
  unescaped_.reserve(row.size());
  for (size_t start = 0, end = 0; start <= row.size(); start = end + 1) {
    const size_t opening = opening_quote(row, start, delimiter);
    const size_t rest = opening == kNowhere ? start : closing_quote(row, opening);
    if (rest == kNowhere) throw Error("the quote that opens cell {} is not closed", size() + 1);
    for (end = rest; end < row.size() && row[end] != delimiter;) ++end;
    std::string_view cell = trim(row.substr(rest, end - rest));
    if (opening != kNowhere) {
      if (cell != "\"") {
        throw Error("cell {} goes on after its closing quote; within quotes, write a quote twice",
                    size() + 1);
      }
      const size_t first = unescaped_.size();
      for (size_t i = opening + 1; i < rest; i += row[i] == '"' ? 2 : 1) {
        if (row[i] != '\r') unescaped_ += row[i];
      }
      cell = trim(std::string_view(unescaped_).substr(first));
    }
    cells_.push_back(cell);
  }
}

bool ends_within_quotes(std::string_view row, char delimiter) {
  if (row.find('"') == kNowhere) return false;
  for (size_t start = 0;; ++start) {
    if (const size_t opening = opening_quote(row, start, delimiter); opening != kNowhere) {
      if ((start = closing_quote(row, opening)) == kNowhere) return true;
    }
    if ((start = row.find(delimiter, start)) == kNowhere) return false;
  }
}

char guess_delimiter(std::string_view header) {
  std::map<char, size_t> counts;
  for (bool quoted = false; const char c : trim(header)) {
    quoted ^= c == '"';
    if (!quoted) ++counts[c];
  }
  return std::max({'\t', ';', ',', '|'}, [&](char a, char b) { return counts[a] < counts[b]; });
}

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
  if (const size_t comma = delimiter == ';' ? cell.find(',') : kNowhere; comma != kNowhere) {
    (pointed = cell)[comma] = '.';
    cell = pointed;
  }
  const auto number = parse_number<double>(cell);
  return number && std::abs(*number) <= FLT_MAX ? number : std::nullopt;
}

std::string_view without_zero_fraction(std::string_view cell, char delimiter) {
  if (!cell.ends_with('0')) return cell;
  const size_t point = cell.find_last_not_of('0');
  if (point == kNowhere || !(cell[point] == '.' || (cell[point] == ',' && delimiter == ';'))) {
    return cell;
  }
  const bool is_whole = point > 0 && cell.find_first_not_of("-0123456789") == point;
  return is_whole ? cell.substr(0, point) : cell;
}

}  // namespace troupe
