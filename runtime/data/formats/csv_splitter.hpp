#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/tokens.hpp"

namespace troupe {

/// How the cells of a CSV row are quoted.
enum class Quotes {
  /// A quote within a quoted cell is written twice, as RFC 4180 has it.
  kDouble,
  /// It is written after a backslash, as Spark does.
  kBackslash,
  /// A quoted cell holds no delimiter, and any other quote is part of the text.
  kLoose,
  kNone
};

/// Returns the quoting that --quotes names, or nothing if `name` is empty.
std::optional<Quotes> parse_quotes(std::string_view name);

/// Splits CSV rows into cells, without their quotes and the white space around them. Unless it is
/// told how cells are quoted, it takes the first way that gives a row the right number of cells.
class CsvSplitter {
 public:
  CsvSplitter(std::string delimiter, std::optional<Quotes> quotes)
      : delimiter_(std::move(delimiter)), quotes_(quotes) {}

  /// Makes `split` check rows against a header that has `all` cells, of which those after the first
  /// `named` are empty.
  void expect(size_t named, size_t all) {
    named_ = named;
    all_ = all;
  }
  /// Throws if the row's quotes or its number of cells are wrong. The cells are valid until the
  /// next call, and no longer than the row itself.
  const std::vector<std::string_view>& split(std::string_view row);
  /// Whether `split` would accept the row with its quotes read strictly.
  bool is_well_quoted(std::string_view row);
  /// Whether the row ends within a quoted cell, and so continues on the next line.
  bool goes_on(std::string_view row);

  /// Whether a quote may be just part of the text. Programs that separate cells with tabs, bars
  /// or rarer delimiters often quote nothing.
  bool allows_stray_quotes() const {
    return !quotes_ &&
           (delimiter_ == "\t" || delimiter_ == "|" || delimiter_ == "\1" ||
            delimiter_.size() > 1) &&
           named_ != 1;
  }
  /// Whether `line` has enough delimiters to be a row by itself.
  bool could_be_row(std::string_view line) const;

 private:
  enum class Fault { kNone, kUnclosedQuote, kTextAfterQuote, kCellCount };

  Fault split_as(std::string_view row, Quotes quotes, bool merges_spaces = false);
  bool has_right_count() const;
  size_t next_delimiter(std::string_view row, size_t from) const;
  /// Returns the position of the opening quote of the cell that begins at `start`, or npos.
  size_t opening_quote(std::string_view row, size_t start) const;
  std::string_view unescape(std::string_view quoted, Quotes quotes);
  bool ends_within_quotes(std::string_view row, Quotes quotes) const;
  bool may_use_backslashes(std::string_view row) const;
  [[noreturn]] void fail(Fault fault) const;

  std::string delimiter_;
  std::optional<Quotes> quotes_;
  /// Both are 0 if any number of cells will do.
  size_t named_ = 0;
  size_t all_ = 0;
  Tokens pieces_;
  std::vector<std::string_view> cells_;
  /// The text of the quoted cells, without their escapes.
  std::string unescaped_;
};

/// Returns whichever of comma, semicolon, tab and vertical bar occurs most often outside quotes.
char guess_delimiter(std::string_view header);

}  // namespace troupe
