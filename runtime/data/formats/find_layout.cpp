#include "runtime/data/formats/find_layout.hpp"

#include <absl/strings/str_split.h>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/csv_splitter.hpp"
#include "runtime/data/formats/json_splitter.hpp"

namespace troupe {
namespace {

using TextCells = std::vector<std::string>;

bool is_number_cell(const std::string& cell) { return parse_number<double>(cell).has_value(); }

/// Returns the number of cells up to the last one that is not empty.
size_t extent_of(const TextCells& cells) {
  size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

size_t filled_in(const TextCells& cells) {
  return cells.size() - static_cast<size_t>(std::ranges::count(cells, ""));
}

std::string given_delimiter(const pb::Input& input) {
  const std::string& given = input.delimiter();
  if (given == "\\t" || given == "tab") return "\t";
  if (given == "space") return " ";
  if (!given.empty() && given.size() <= 16 && given.find_first_of("\"\n") == std::string::npos)
    return given;
  throw UsageError("--delimiter must be the text between two cells, or tab, and not {}",
                   quote(given));
}

/// Works out the layout of a CSV file from its first lines.
class CsvStart {
 public:
  CsvStart(const pb::Input& input, Labels labels, std::string_view start)
      : input_(input),
        labels_(labels),
        wanted_(input, labels),
        start_(start),
        quotes_(parse_quotes(input.quotes())) {
    if (input.has_delimiter()) delimiter_ = given_delimiter(input);
    for (const absl::string_view piece :
         absl::StrSplit(absl::string_view(start.data(), start.size()), '\n')) {
      std::string_view line(piece.data(), piece.size());
      if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
      // Excel writes this line to name the delimiter.
      if (lines_.empty() && line.starts_with("sep=") && trim(line).size() <= 5) {
        if (!delimiter_ && line.size() > 4 && line[4] != '\r' && line[4] != '"')
          delimiter_ = line.substr(4, 1);
      } else if (!std::ranges::all_of(line,
                                      [](char c) { return is_space(c) || c == ',' || c == ';'; })) {
        lines_.push_back(line);
      }
      if (lines_.size() == kLinesForLayout) break;
    }
  }

  std::span<const std::string_view> lines() const { return lines_; }

  bool has_header() const { return !input_.no_header() && input_.column_names().empty(); }

  FoundLayout find() {
    join_lines_of_first_row();
    if (!has_header()) return without_header();
    for (size_t line = 0; line < lines_.size(); ++line) {
      for (const std::string& delimiter : delimiters_for(line)) {
        if (has_wanted_names(line, delimiter) && has_only_titles_above(line, delimiter))
          return with_header(line, delimiter);
      }
    }
    // No line has the names that the job needs, or it needs none.
    const size_t middle = lines_.size() / 2;
    const std::string delimiter = delimiters_for(middle)[0];
    const size_t usual = extent_of(cells_of(middle, delimiter));
    size_t line = 0;
    while (line < middle && extent_of(cells_of(line, delimiter)) < usual &&
           !has_row_names(line, delimiter))
      ++line;
    if (!has_only_titles_above(line, delimiter) || is_too_long_a_row(line, delimiter) ||
        std::ranges::any_of(cells_of(line, delimiter), is_number_cell))
      line = 0;
    return with_header(line, delimiters_for(line)[0]);
  }

 private:
  /// A spreadsheet lets a column's name have a line break, within quotes.
  void join_lines_of_first_row() {
    CsvSplitter splitter(delimiters_for(0)[0], quotes_);
    const size_t cells = cells_of(lines_.size() - 1, delimiters_for(0)[0]).size();
    if (splitter.allows_stray_quotes() && cells_of(0, delimiters_for(0)[0]).size() == cells) return;
    std::string_view joined = lines_[0];
    for (size_t line = 1; line < lines_.size() && splitter.goes_on(joined); ++line) {
      joined = {joined.begin(), lines_[line].end()};
      if (splitter.goes_on(joined) || !splitter.is_well_quoted(joined)) continue;
      lines_[0] = joined;
      lines_.erase(lines_.begin() + 1, lines_.begin() + 1 + static_cast<ptrdiff_t>(line));
    }
  }

  /// Returns a line's cells, or none if its quotes are wrong.
  TextCells cells_of(size_t line, const std::string& delimiter) const {
    try {
      CsvSplitter splitter(delimiter, quotes_);
      const auto& cells = splitter.split(without_comment_mark(lines_[line], delimiter));
      return {cells.begin(),
              cells.begin() + std::min<ptrdiff_t>(std::ssize(cells), kMaxTableColumns + 1)};
    } catch (const Error&) {
      return {};
    }
  }

  /// With spaces between the cells, the mark before NumPy's header would count as a cell.
  static std::string_view without_comment_mark(std::string_view line,
                                               const std::string& delimiter) {
    return delimiter == " " && line.starts_with("# ") ? line.substr(2) : line;
  }

  /// Returns the delimiters that a header in this line might have, the likeliest first.
  std::vector<std::string> delimiters_for(size_t line) const {
    if (delimiter_) return {*delimiter_};
    const std::string usual(1, guess_delimiter(lines_[line]));
    const size_t usual_cells = cells_of(line, usual).size();
    const size_t next = std::min(line + 1, lines_.size() - 1);
    std::vector<std::string> delimiters{usual};
    for (const std::string other : {"\t", ";", ",", "|", "\1", "::", " "}) {
      if (other == usual || lines_[line].find(other) == std::string_view::npos) continue;
      const size_t cells = cells_of(line, other).size();
      const bool is_regular =
          cells > 1 && (cells_of(next, other).size() == cells || has_row_names(line, other));
      // Cells often hold commas and spaces, but seldom a tab or Hive's control byte.
      const bool is_likelier = other == " " ? usual_cells < 2
                               : other == "::"
                                   ? cells >= usual_cells
                                   : (other == "\t" || other == "\1") &&
                                         trim(lines_[line]).find(other) != std::string_view::npos &&
                                         !has_header();
      if (is_regular && is_likelier && delimiters[0] == usual) {
        delimiters.insert(delimiters.begin(), other);
      } else if (is_regular) {
        delimiters.push_back(other);
      }
    }
    return delimiters;
  }

  bool has_wanted_names(size_t line, const std::string& delimiter) const {
    pb::TableLayout layout;
    for (std::string& name : cells_of(line, delimiter)) layout.add_names(std::move(name));
    const ColumnIndex index(layout, wanted_.all);
    const auto has = [&](const std::string& name) {
      // Below the first line, a cell that is a number is far more likely data than a name.
      return index.place_of(name) && (line == 0 || !is_number_cell(name));
    };
    if (!wanted_.required.empty()) return std::ranges::all_of(wanted_.required, has);
    return layout.names_size() > 1 &&
           (input_.has_label() ? has(input_.label()) : has("label") || has("click"));
  }

  /// Whether no line above `header` could be a row of the table.
  bool has_only_titles_above(size_t header, const std::string& delimiter) const {
    const TextCells names = cells_of(header, delimiter);
    for (size_t line = 0; line < header; ++line) {
      const TextCells cells = cells_of(line, delimiter);
      if (!lines_[line].starts_with('#') && filled_in(cells) >= filled_in(names)) return false;
    }
    return true;
  }

  /// Whether the next line is as wide as the first, and not as wide as `line`. The first line is
  /// then the header, and no title.
  bool is_too_long_a_row(size_t line, const std::string& delimiter) const {
    if (line + 1 >= lines_.size() || lines_[0].starts_with('#')) return false;
    const size_t cells = cells_of(0, delimiter).size();
    return cells > 1 && cells_of(line + 1, delimiter).size() == cells &&
           cells < cells_of(line, delimiter).size();
  }

  /// Whether each row starts with a name that the header has no cell for, as R writes them.
  bool has_row_names(size_t header, const std::string& delimiter) const {
    const size_t names = cells_of(header, delimiter).size();
    absl::flat_hash_set<std::string> row_names;
    bool are_quoted = true;
    bool fills_last_cell = false;
    for (size_t line = header + 1; line < lines_.size(); ++line) {
      const TextCells cells = cells_of(line, delimiter);
      if (cells.size() != names + 1 || !row_names.insert(cells[0]).second) return false;
      are_quoted &= lines_[line].starts_with('"');
      fills_last_cell |= !cells.back().empty();
    }
    return fills_last_cell && (are_quoted || row_names.size() >= 5);
  }

  FoundLayout with_header(size_t line, const std::string& delimiter) const {
    FoundLayout found;
    found.layout.set_delimiter(delimiter);
    found.layout.set_header_line(std::string(trim(lines_[line])));
    found.header_bytes =
        std::min(static_cast<size_t>(lines_[line].end() - start_.begin()) + 1, start_.size());
    // This reports the header's own fault, if it has one.
    CsvSplitter(delimiter, quotes_).split(lines_[line]);
    TextCells names = cells_of(line, delimiter);
    if (names.size() > kMaxTableColumns)
      throw Error("it has more than {} columns", kMaxTableColumns);
    if (names[0].starts_with("# ") && wanted_.required.empty() && line + 1 < lines_.size() &&
        std::ranges::all_of(cells_of(line + 1, delimiter), is_number_cell))
      names[0] = trim(std::string_view(names[0]).substr(1));
    if (has_row_names(line, delimiter)) found.layout.add_names("");
    for (std::string& name : names) found.layout.add_names(std::move(name));
    return found;
  }

  FoundLayout without_header() {
    TextCells names(input_.column_names().begin(), input_.column_names().end());
    const size_t second = std::min<size_t>(1, lines_.size() - 1);
    const std::vector<std::string> delimiters = delimiters_for(second);
    const auto fitting = std::ranges::find_if(delimiters, [&](const std::string& some) {
      return cells_of(second, some).size() == names.size();
    });
    const std::string delimiter = fitting != delimiters.end() ? *fitting : delimiters[0];
    // A line with no delimiter above rows of several cells is a title.
    const size_t row =
        cells_of(0, delimiter).size() == 1 && cells_of(second, delimiter).size() > 2 ? 1 : 0;
    const TextCells first = cells_of(row, delimiter);
    // A model that was trained on files with no header can also read files that have one.
    if (!names.empty() && !is_number_cell(names[0]) &&
        (first == names || (!wanted_.required.empty() && has_wanted_names(row, delimiter))))
      return with_header(row, delimiter);
    if (names.empty()) {
      const size_t count = CsvSplitter(delimiter, quotes_).split(lines_[row]).size();
      if (count > kMaxTableColumns) throw Error("it has more than {} columns", kMaxTableColumns);
      for (size_t i = 1; i <= count; ++i) names.push_back(std::to_string(i));
    }
    if (labels_ == Labels::kIgnored && first.size() + 1 == names.size() && !first.empty())
      std::erase(names, input_.label());
    if (!first.empty() && (first.size() < names.size() || extent_of(first) > names.size())) {
      throw Error(
          "its first row has {} cells, and there should be {}: {}\n  pass --columns with a name "
          "for each cell, and --delimiter if the cells are not split as they should be",
          first.size(), names.size(), list_names(names, 20));
    }
    FoundLayout found;
    found.layout.set_delimiter(delimiter);
    if (row > 0 || start_.starts_with("sep="))
      found.header_bytes = static_cast<size_t>(lines_[row].begin() - start_.begin());
    for (std::string& name : names) found.layout.add_names(std::move(name));
    return found;
  }

  const pb::Input& input_;
  Labels labels_;
  WantedColumns wanted_;
  std::string_view start_;
  std::optional<Quotes> quotes_;
  /// The delimiter, if the job or the file names it.
  std::optional<std::string> delimiter_;
  /// The lines that are not blank. They point into `start_`.
  std::vector<std::string_view> lines_;
};

/// The names of the layout are the keys of the first lines, which later lines need not share.
FoundLayout layout_of_json(std::span<const std::string_view> lines) {
  JsonSplitter splitter({}, JsonSplitter::NewKeys::kAdd);
  for (const std::string_view line : lines) {
    try {
      splitter.split(line);
    } catch (const Error&) {
      // The row is bad, and parsing will report it.
      continue;
    }
  }
  FoundLayout found;
  found.layout.set_kind(pb::TableLayout::JSON_LINES);
  for (const std::string& name : splitter.names()) found.layout.add_names(name);
  return found;
}

bool starts_json_document(std::string_view line) {
  line = trim(line);
  return line == "[" || line == "{" ||
         (line.starts_with('[') && trim(line.substr(1)).starts_with('{'));
}

}  // namespace

std::optional<FoundLayout> find_layout(const pb::Input& input, Labels labels,
                                       std::string_view start) {
  CsvStart csv(input, labels, start);
  if (csv.lines().empty()) return std::nullopt;
  // In a file with no header, the first cell may be JSON.
  const std::string_view first = trim(csv.lines()[0]);
  if (!csv.has_header() && !first.ends_with('}')) return csv.find();
  if (starts_json_document(first)) {
    throw Error(
        "the file is one JSON document, and troupe reads JSON lines, with one object in each\n"
        "  for an array of objects, pass --pipe \"jq -c '.[]'\"");
  }
  // A comment above JSON lines is then a bad row, and not the header of a CSV file.
  const bool has_comment = csv.lines().size() > 1 && csv.lines()[0].find_first_of("#/`") == 0;
  if (resembles_json_object(csv.lines()[has_comment ? 1 : 0])) return layout_of_json(csv.lines());
  return csv.find();
}

std::optional<std::string> doubt_about_keys(const pb::Input& input, Labels labels,
                                            const pb::TableLayout& layout) {
  if (layout.kind() != pb::TableLayout::JSON_LINES) return std::nullopt;
  const WantedColumns wanted(input, labels);
  const ColumnIndex keys(layout, wanted.all);
  const auto absent = std::ranges::find_if(
      wanted.required, [&](const std::string& name) { return !keys.place_of(name); });
  if (absent == wanted.required.end()) return std::nullopt;
  absl::flat_hash_set<std::string> known{folded_name(input.label()), folded_name(input.weight())};
  for (const pb::Column& column : input.columns()) known.insert(folded_name(column.name()));
  for (const std::string& name : input.keep()) known.insert(folded_name(name));
  for (const std::string& key : layout.names()) {
    if (known.contains(folded_name(key))) continue;
    return fmt::format(
        "the first rows lack the key {}, and have the new key {}\n  a key that is absent counts as "
        "a missing value, so check that none was renamed",
        quote(*absent), quote(key));
  }
  return std::nullopt;
}

pb::TableLayout layout_in(const pb::Input& input, Labels labels, std::string_view header) {
  if (auto layout = unpack_layout(header)) return std::move(*layout);
  if (auto found = find_layout(input, labels, header)) return std::move(found->layout);
  throw Error("its header is empty");
}

}  // namespace troupe
