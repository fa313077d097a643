#include "runtime/data/formats/csv_splitter.hpp"

#include <algorithm>
#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// Whether the byte at `at` of a quoted cell's text escapes the byte after it.
bool is_escape(std::string_view text, size_t at, Quotes quotes) {
  if (at + 1 >= text.size()) return false;
  if (quotes != Quotes::kBackslash) return text[at] == '"' && text[at + 1] == '"';
  return text[at] == '\\' && (text[at + 1] == '"' || text[at + 1] == '\\');
}

size_t closing_quote(std::string_view row, size_t opening, Quotes quotes) {
  for (size_t at = opening + 1; at < row.size(); ++at) {
    at = quotes == Quotes::kBackslash ? row.find_first_of("\"\\", at) : row.find('"', at);
    if (at == kNowhere) break;
    if (is_escape(row, at, quotes)) {
      ++at;
    } else if (row[at] == '"') {
      return at;
    }
  }
  return kNowhere;
}

}  // namespace

std::optional<Quotes> parse_quotes(std::string_view name) {
  if (name.empty()) return std::nullopt;
  if (name == "double") return Quotes::kDouble;
  if (name == "backslash") return Quotes::kBackslash;
  if (name == "none") return Quotes::kNone;
  throw UsageError("--quotes must be double, backslash or none, and not {}", quote(name));
}

inline size_t CsvSplitter::next_delimiter(std::string_view row, size_t from) const {
  if (delimiter_.size() > 1) return std::min(row.find(delimiter_, from), row.size());
  for (const char delimiter = delimiter_[0]; from < row.size() && row[from] != delimiter;) ++from;
  return from;
}

inline size_t CsvSplitter::opening_quote(std::string_view row, size_t start) const {
  while (start < row.size() && is_space(row[start]) && row[start] != delimiter_[0]) ++start;
  return start < row.size() && row[start] == '"' ? start : kNowhere;
}

std::string_view CsvSplitter::unescape(std::string_view quoted, Quotes quotes) {
  const size_t first = unescaped_.size();
  for (size_t i = 0; i < quoted.size(); ++i) {
    if (is_escape(quoted, i, quotes)) ++i;
    if (quoted[i] != '\r') unescaped_ += quoted[i];
  }
  return trim(std::string_view(unescaped_).substr(first));
}

CsvSplitter::Fault CsvSplitter::split_as(std::string_view row, Quotes quotes, bool merges_spaces) {
  cells_.clear();
  if (delimiter_.size() == 1 && !merges_spaces && row.find('"') == kNowhere) {
    pieces_.split_cells(row, delimiter_[0]);
    cells_.resize(pieces_.size());
    for (size_t i = 0; i < cells_.size(); ++i) cells_[i] = trim(pieces_[i]);
    return has_right_count() ? Fault::kNone : Fault::kCellCount;
  }
  unescaped_.clear();
  unescaped_.reserve(row.size());
  if (merges_spaces) row = trim(row);
  for (size_t start = 0, end = 0; start <= row.size(); start = end + delimiter_.size()) {
    while (merges_spaces && start < row.size() && is_space(row[start])) ++start;
    const size_t opening = quotes == Quotes::kNone ? kNowhere : opening_quote(row, start);
    if (opening == kNowhere || quotes == Quotes::kLoose) {
      end = next_delimiter(row, start);
      const std::string_view cell = trim({row.data() + start, end - start});
      const bool is_quoted =
          opening != kNowhere && closing_quote(cell, 0, quotes) == cell.size() - 1;
      cells_.push_back(is_quoted ? unescape(cell.substr(1, cell.size() - 2), quotes) : cell);
      continue;
    }
    const size_t closing = closing_quote(row, opening, quotes);
    if (closing == kNowhere) return Fault::kUnclosedQuote;
    end = next_delimiter(row, closing + 1);
    if (trim(row.substr(closing, end - closing)).size() > 1) return Fault::kTextAfterQuote;
    cells_.push_back(unescape(row.substr(opening + 1, closing - opening - 1), quotes));
  }
  return has_right_count() ? Fault::kNone : Fault::kCellCount;
}

bool CsvSplitter::has_right_count() const {
  if (cells_.size() == all_ || all_ == 0) return true;
  return cells_.size() >= named_ &&
         std::all_of(cells_.begin() + static_cast<ptrdiff_t>(named_), cells_.end(),
                     [](std::string_view cell) { return cell.empty(); });
}

bool CsvSplitter::may_use_backslashes(std::string_view row) const {
  return !quotes_ && row.find("\\\"") != kNowhere;
}

bool CsvSplitter::is_well_quoted(std::string_view row) {
  return split_as(row, quotes_.value_or(Quotes::kDouble)) == Fault::kNone ||
         (may_use_backslashes(row) && split_as(row, Quotes::kBackslash) == Fault::kNone);
}

const std::vector<std::string_view>& CsvSplitter::split(std::string_view row) {
  const Quotes usual = quotes_.value_or(Quotes::kDouble);
  // Columns that are lined up have several spaces between them.
  const bool may_be_aligned = delimiter_ == " " && (all_ > 0 || row.find("  ") != kNowhere);
  if (may_be_aligned && split_as(row, usual, true) == Fault::kNone &&
      (all_ == 0 || cells_.size() == all_))
    return cells_;
  if (is_well_quoted(row)) return cells_;
  if (allows_stray_quotes() && split_as(row, Quotes::kLoose) == Fault::kNone) return cells_;
  fail(split_as(row, usual));
}

void CsvSplitter::fail(Fault fault) const {
  if (fault == Fault::kCellCount) {
    size_t count = cells_.size();
    while (count > named_ && cells_[count - 1].empty()) --count;
    throw Error("the row has {} cells, and the header has {}", count, named_);
  }
  if (fault == Fault::kUnclosedQuote)
    throw Error("the quote that opens cell {} is not closed", cells_.size() + 1);
  throw Error(
      "cell {} goes on after its closing quote; within quotes, write a quote twice, or if no cell "
      "is quoted, pass --quotes none",
      cells_.size() + 1);
}

bool CsvSplitter::ends_within_quotes(std::string_view row, Quotes quotes) const {
  for (size_t start = 0; start < row.size();
       start = next_delimiter(row, start) + delimiter_.size()) {
    const size_t opening = opening_quote(row, start);
    if (opening == kNowhere) continue;
    if ((start = closing_quote(row, opening, quotes)) == kNowhere) return true;
    ++start;
  }
  return false;
}

bool CsvSplitter::goes_on(std::string_view row) {
  if (row.find('"') == kNowhere || quotes_ == Quotes::kNone) return false;
  if (!may_use_backslashes(row)) return ends_within_quotes(row, quotes_.value_or(Quotes::kDouble));
  return (ends_within_quotes(row, Quotes::kDouble) ||
          ends_within_quotes(row, Quotes::kBackslash)) &&
         !is_well_quoted(row);
}

bool CsvSplitter::could_be_row(std::string_view line) const {
  size_t cells = 1;
  for (size_t at = next_delimiter(line, 0); at < line.size() && cells < named_; ++cells)
    at = next_delimiter(line, at + delimiter_.size());
  return cells >= named_;
}

char guess_delimiter(std::string_view header) {
  std::array<size_t, 256> counts{};
  const auto count_of = [&](char c) -> size_t& { return counts[static_cast<unsigned char>(c)]; };
  for (bool quoted = false; const char c : trim(header)) {
    quoted ^= c == '"';
    if (!quoted) ++count_of(c);
  }
  return std::max({'\t', ';', ',', '|'}, [&](char a, char b) { return count_of(a) < count_of(b); });
}

}  // namespace troupe
