#include "runtime/data/formats/csv_columns.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>

#include <map>
#include "runtime/base/error.hpp"
#include "runtime/data/formats/column_stats.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/csv_cells.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxColumns = 65536;
constexpr size_t kRowsForKinds = 10'000;

char delimiter_of(const pb::Input& input, std::string_view header) {
  if (!input.has_delimiter()) return guess_delimiter(header);
  const std::string& given = input.delimiter();
  if (given == "\\t" || given == "tab") return '\t';
  if (given.size() == 1 && given != "\"") return given[0];
  throw UsageError("--delimiter must be one character, or tab, and not {}", quote(given));
}

void find_label(pb::Input& input, const CsvHeader& header) {
  for (const char* usual : {"label", "click"}) {
    for (const std::string& name : header.names) {
      if (!input.has_label() && absl::AsciiStrToLower(name) == usual) input.set_label(name);
    }
  }
  if (!input.has_label() && input.label_kind() == pb::Input::NONE) return;
  header.find(input.has_label() ? input.label() : "label", "for the label",
              "pass --label COLUMN; the first line must name the columns");
}

/// Adds the sample's cells to `stats`, which has an entry for each of `names`. Each file's columns
/// are matched to those by name.
void gather_stats(const pb::Input& input, const RowSample& sample,
                  const std::vector<std::string>& names, std::vector<ColumnStats>& stats) {
  absl::flat_hash_map<std::string, size_t> places;
  for (size_t i = 0; i < names.size(); ++i) places.emplace(names[i], i);
  std::map<std::string, std::pair<char, std::vector<size_t>>> layouts;
  for (const Origin& origin : sample.origins) {
    if (layouts.contains(origin.header)) continue;
    const CsvHeader header(input, origin.header);
    auto& [delimiter, columns] = layouts[origin.header];
    delimiter = header.delimiter;
    for (const std::string& name : header.names)
      columns.push_back(places.contains(name) ? places[name] : SIZE_MAX);
  }
  CsvCells cells;
  for (const RowSample::Row& row :
       std::span(sample.rows).first(std::min(sample.rows.size(), kRowsForKinds))) {
    const auto& [delimiter, columns] = layouts[sample.origins[row.origin].header];
    try {
      cells.split(row.text, delimiter);
    } catch (const Error&) {
      // The row is bad, and training will report it.
      continue;
    }
    for (size_t i = 0; i < columns.size() && cells.size() >= columns.size(); ++i) {
      if (columns[i] != SIZE_MAX) stats[columns[i]].add(cells[i], delimiter);
    }
  }
}

/// Decides whether the day or the month comes first in a date such as 01/02/2024.
void choose_date_order(pb::Input& input, const std::vector<ColumnStats>& stats,
                       const std::string& path) {
  size_t day_first = 0;
  size_t month_first = 0;
  for (const ColumnStats& column : stats) {
    day_first += column.only_day_first();
    month_first += column.only_month_first();
  }
  if (day_first > month_first) input.set_day_first(true);
  if (day_first + month_first > 0 || std::ranges::none_of(stats, &ColumnStats::has_ambiguous_dates))
    return;
  spdlog::warn(
      "{}: a date such as 01/02/2024 is read with the month first, because no date shows the "
      "order\n"
      "  if the day comes first, pass --set input.day_first=true",
      path);
}

void guess_columns(pb::Input& input, const RowSample& sample) {
  const Origin& first = sample.origins[0];
  const CsvHeader header(input, first.header);
  find_label(input, header);
  std::vector<std::string> names = header.names;
  std::erase_if(names, [&](const std::string& name) {
    return name.empty() || name == input.label() || name == input.weight();
  });
  if (names.empty()) throw Error("it has no column other than the label");
  std::vector<ColumnStats> stats;
  stats.reserve(names.size());
  for (const std::string& name : names) stats.emplace_back(name, input.list_separator());
  gather_stats(input, sample, names, stats);
  for (const ColumnStats& column : stats) {
    const pb::Column& guessed = *input.add_columns() = column.guess(sample.rows_in_all);
    const auto names_it = [&](const Patterns* flag) { return any_matches(*flag, guessed.name()); };
    if (std::ranges::any_of(std::array{&input.categorical(), &input.numeric(), &input.dates(),
                                       &input.text(), &input.ignore()},
                            names_it))
      continue;
    if (const auto doubt = column.doubt(guessed)) spdlog::warn("{}: {}", first.path, *doubt);
  }
  if (!input.has_day_first()) choose_date_order(input, stats, first.path);
  if (!input.has_more_missing_words()) input.set_more_missing_words(true);
}

}  // namespace

CsvHeader::CsvHeader(const pb::Input& input, std::string_view line)
    : delimiter(delimiter_of(input, line)) {
  CsvCells cells;
  cells.split(line, delimiter);
  if (cells.size() > kMaxColumns) throw Error("it has more than {} columns", kMaxColumns);
  for (size_t i = 0; i < cells.size(); ++i) names.emplace_back(cells[i]);
  while (names.size() > 1 && names.back().empty()) names.pop_back();
}

size_t CsvHeader::find(const std::string& name, std::string_view purpose,
                       std::string_view remedy) const {
  const auto column = std::ranges::find(names, name);
  if (column == names.end()) {
    throw Error("it has no column {} {}, but only {}\n  {}", quote(name), purpose,
                list_names(names, 20), remedy);
  }
  if (std::find(column + 1, names.end(), name) != names.end()) {
    throw Error("it has two columns named {}\n  rename one, or --ignore them", quote(name));
  }
  return static_cast<size_t>(column - names.begin());
}

void describe_csv(pb::Input& input, const std::function<const RowSample&()>& sample) {
  if (!input.columns().empty()) return apply_column_flags(input, false);
  const RowSample& rows = sample();
  try {
    guess_columns(input, rows);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    const Format* guess = guess_format(rows.origins[0].header);
    const bool other = guess != nullptr && guess->name != "csv";
    throw Error("{}: {}{}", rows.origins[0].path, error.what(),
                other ? fmt::format("\n  the file looks like {}, not csv", guess->name) : "");
  }
  apply_column_flags(input, false);
}

}  // namespace troupe
