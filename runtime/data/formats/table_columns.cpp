#include "runtime/data/formats/table_columns.hpp"

#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>

#include <map>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/column_roles.hpp"
#include "runtime/data/formats/column_stats.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/find_layout.hpp"
#include "runtime/data/formats/format_hint.hpp"
#include "runtime/data/formats/partition_columns.hpp"
#include "runtime/data/formats/row_splitter.hpp"

namespace troupe {
namespace {

constexpr size_t kRowsForKinds = 10'000;
constexpr std::string_view kHeaderAdvice =
    "if the file has no header, pass --no-header, or name the columns with --columns A,B";

std::span<const RowSample::Row> rows_for_kinds(const RowSample& sample) {
  return std::span(sample.rows).first(std::min(sample.rows.size(), kRowsForKinds));
}

/// Adds the keys of all the sampled JSON lines to `layout`, which has those of the first lines.
void add_json_keys(const pb::Input& input, const RowSample& sample, pb::TableLayout& layout) {
  std::vector<bool> is_json;
  for (const Origin& origin : sample.origins)
    is_json.push_back(layout_in(input, Labels::kRequired, origin.header).kind() == layout.kind());
  JsonSplitter splitter({layout.names().begin(), layout.names().end()},
                        JsonSplitter::NewKeys::kAdd);
  for (const RowSample::Row& row : rows_for_kinds(sample)) {
    try {
      if (is_json[row.origin]) splitter.split(row.text);
    } catch (const Error&) {
      // The row is bad, and training will report it.
      continue;
    }
  }
  layout.clear_names();
  for (size_t i = 0; const std::string& name : splitter.names()) {
    if (!splitter.is_nested(i++)) {
      layout.add_names(name);
      continue;
    }
    pb::TableLayout::Unreadable& nested = *layout.add_unreadable();
    nested.set_name(name);
    nested.set_type("array of arrays or objects");
  }
}

/// Returns the position of the label's column, or nothing if the model needs no label.
std::optional<size_t> find_label(pb::Input& input, const pb::TableLayout& layout,
                                 const ColumnIndex& index) {
  for (std::string& name : *input.mutable_labels()) {
    name = layout.names(static_cast<int>(index.find(name, "for --labels", "check the names")));
  }
  if (!input.labels().empty() || is_for_ranking(input)) return std::nullopt;
  for (const char* usual : {"label", "click"}) {
    const auto place = input.has_label() ? std::nullopt : index.place_of(usual);
    if (place) input.set_label(layout.names(static_cast<int>(*place)));
  }
  if (!input.has_label() && input.label_kind() == pb::Input::NONE) return std::nullopt;
  return index.find(
      input.has_label() ? input.label() : "label", "for the label",
      absl::StrCat("pass --label COLUMN",
                   layout.has_header_line() ? "; " + std::string(kHeaderAdvice) : ""));
}

/// Gathers the statistics of the columns called `names`. Each file's columns are matched by name.
std::vector<ColumnStats> gather_stats(const pb::Input& input, const RowSample& sample,
                                      const std::vector<std::string>& names) {
  struct File {
    File(const pb::Input& input, const std::string& header, const std::vector<std::string>& names)
        : splitter(input, layout_in(input, Labels::kRequired, header), names) {
      for (const std::string& name : names) places.push_back(splitter.columns().place_of(name));
    }
    RowSplitter splitter;
    std::vector<std::optional<size_t>> places;
  };
  std::map<std::string_view, File> by_header;
  std::vector<File*> files;
  for (const Origin& origin : sample.origins)
    files.push_back(
        &by_header.try_emplace(origin.header, input, origin.header, names).first->second);
  std::vector<ColumnStats> stats;
  stats.reserve(names.size());
  for (const std::string& name : names) stats.emplace_back(name, input.list_separator());
  for (const RowSample::Row& row : rows_for_kinds(sample)) {
    File& file = *files[row.origin];
    try {
      const std::vector<std::string_view>& cells = file.splitter.split(row.text);
      for (size_t i = 0; i < names.size(); ++i) {
        if (file.places[i]) stats[i].add(cells[*file.places[i]], file.splitter.delimiter());
      }
    } catch (const Error&) {
      // The row is bad, and training will report it.
      continue;
    }
  }
  return stats;
}

/// Whether the names in the header could as well be cells of their columns.
bool header_looks_like_row(const std::vector<ColumnStats>& stats) {
  // pandas numbers the columns that have no names, and tables of years or hours look the same.
  std::optional<double> previous;
  size_t numbers = 0;
  bool counts_up = true;
  for (const ColumnStats& column : stats) {
    const auto number = parse_number<double>(column.name());
    if (!number) continue;
    counts_up &= previous ? *number == *previous + 1 : column.name().find('.') == std::string::npos;
    previous = number;
    ++numbers;
  }
  if (numbers > 1 && counts_up) return false;
  return 4 * static_cast<size_t>(std::ranges::count_if(stats, &ColumnStats::name_could_be_cell)) >
         3 * stats.size();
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

/// Whether all the sampled files lie in the same folder NAME=VALUE. Such a column has nothing to
/// teach, and may be no more than the name of a folder above the data.
bool is_constant_partition(const RowSample& sample, const ColumnStats& column) {
  return column.is_constant() && holds_cell_rows(sample.origins[0].header) &&
         std::ranges::count(partition_columns_of(sample.origins[0].path), column.name(),
                            &PartitionColumn::name) > 0;
}

/// Warns of a column that the first file does not have, but another file or a folder's name does.
void warn_of_lost_columns(const pb::Input& input, const RowSample& sample,
                          const ColumnIndex& first) {
  const std::vector<PartitionColumn> folders = partition_columns_of(sample.origins[0].path);
  absl::flat_hash_set<std::string> headers{sample.origins[0].header};
  for (const Origin& origin : sample.origins) {
    for (const PartitionColumn& column : partition_columns_of(origin.path)) {
      if (first.place_of(column.name) || any_matches(input.ignore(), column.name) ||
          std::ranges::count(folders, column) > 0)
        continue;
      return spdlog::warn(
          "{}: the model does not get the column {} from the folder's name\n  only Parquet files "
          "get columns from their folders",
          origin.path, quote(column.name));
    }
    if (!headers.insert(origin.header).second) continue;
    const pb::TableLayout layout = layout_in(input, Labels::kRequired, origin.header);
    if (layout.kind() == pb::TableLayout::JSON_LINES) continue;
    for (const std::string& name : layout.names()) {
      if (name.empty() || first.place_of(name)) continue;
      return spdlog::warn(
          "{}: the model does not read the column {}, because {} lacks it\n  to use it, add it to "
          "all the files",
          origin.path, quote(name), sample.origins[0].path);
    }
  }
}

void add_unread_columns(pb::Input& input, const pb::TableLayout& layout) {
  std::vector<std::string> names(layout.names().begin(), layout.names().end());
  for (const pb::TableLayout::Unreadable& unread : layout.unreadable())
    names.push_back(unread.name());
  const std::vector<std::string> matching = names_matching(input.ignore(), names);
  const absl::flat_hash_set<std::string> ignored(matching.begin(), matching.end());
  for (const pb::TableLayout::Unreadable& unread : layout.unreadable()) {
    const bool is_left_out =
        ignored.contains(unread.name()) ||
        (is_for_ranking(input) && has_settled_kind(input, unread.name())) ||
        (!input.use_slots().empty() && !any_matches(input.use_slots(), unread.name()));
    if (!is_left_out)
      throw unreadable_column(
          unread, fmt::format("to leave it out, pass --ignore {}", quote(unread.name())));
    pb::Column& column = *input.add_columns();
    column.set_name(unread.name());
    column.set_kind(pb::Column::IGNORED);
  }
}

void guess_columns(pb::Input& input, const RowSample& sample) {
  const Origin& first = sample.origins[0];
  pb::TableLayout layout = layout_in(input, Labels::kRequired, first.header);
  if (layout.kind() == pb::TableLayout::JSON_LINES) add_json_keys(input, sample, layout);
  const ColumnIndex index(layout, {});
  const auto label = find_label(input, layout, index);
  const auto weight = input.has_weight() ? index.place_of(input.weight()) : std::nullopt;
  std::vector<std::string> names;
  for (size_t i = 0; const std::string& name : layout.names()) {
    const bool is_label =
        i == label || name == input.label() || std::ranges::count(input.labels(), name) > 0;
    if (!name.empty() && !is_label && i != weight) names.push_back(name);
    ++i;
  }
  const std::vector<ColumnStats> stats = gather_stats(input, sample, names);
  warn_of_lost_columns(input, sample, index);
  const auto repeats_in_labels = [&] {
    const ColumnStats labels = gather_stats(input, sample, {input.label()})[0];
    return !parse_number<double>(input.label()) && labels.name_could_be_cell();
  };
  if (layout.has_header_line() && (header_looks_like_row(stats) || (label && repeats_in_labels())))
    spdlog::warn("{}: the first line is taken as the header, but looks like a row\n  {}",
                 first.path, kHeaderAdvice);
  absl::flat_hash_set<std::string> flagged;
  for (const Patterns* flag :
       {&input.categorical(), &input.numeric(), &input.dates(), &input.text(), &input.ignore()}) {
    for (const std::string& name : names_matching(*flag, names)) flagged.insert(name);
  }
  for (const ColumnStats& column : stats) {
    pb::Column& guessed = *input.add_columns() = column.guess(sample.rows_in_all);
    if (is_constant_partition(sample, column)) guessed.set_kind(pb::Column::IGNORED);
    const bool is_settled =
        flagged.contains(guessed.name()) || has_settled_kind(input, guessed.name());
    const auto doubt = is_settled ? std::nullopt : column.doubt(guessed);
    if (doubt) spdlog::warn("{}: {}", first.path, *doubt);
  }
  add_unread_columns(input, layout);
  if (input.columns().empty()) throw Error("it has no column other than the label");
  if (input.no_header() && input.column_names().empty() &&
      layout.kind() == pb::TableLayout::DELIMITED)
    *input.mutable_column_names() = layout.names();
  if (!input.has_day_first()) choose_date_order(input, stats, first.path);
  if (!input.has_more_missing_words()) input.set_more_missing_words(true);
}

/// Returns a line of advice if the file is in a format that is not a table's.
std::string advice_on_other_format(const pb::Input& input, const RowSample& sample) {
  const pb::TableLayout layout = layout_in(input, Labels::kRequired, sample.origins[0].header);
  if (!layout.has_header_line()) return "";
  std::vector<Line> rows{{layout.header_line(), 0}};
  for (const RowSample::Row& row : sample.rows) {
    if (row.origin == 0 && rows.size() < kRowsForHint) rows.push_back({row.text, row.number});
  }
  const Format* guess = format_of_rows(rows);
  if (guess == nullptr || guess->is_table || input.has_delimiter() || layout.delimiter().size() > 1)
    return "";
  return fmt::format("\n  the file looks like {}, not {}", guess->name, input.format());
}

}  // namespace

void describe_table(pb::Input& input, const std::function<const RowSample&()>& sample) {
  if (input.columns().empty()) {
    const RowSample& rows = sample();
    try {
      guess_columns(input, rows);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      throw Error("{}: {}{}", rows.origins[0].path, error.what(),
                  advice_on_other_format(input, rows));
    }
  }
  apply_column_flags(input, false);
  apply_roles(input);
}

}  // namespace troupe
