#include "runtime/data/formats/csv_columns.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/csv_cells.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxColumns = 65536;

char delimiter_of(const pb::Input& input, std::string_view header) {
  if (!input.has_delimiter()) return guess_delimiter(header);
  const std::string& given = input.delimiter();
  if (given == "\\t" || given == "tab") return '\t';
  if (given.size() == 1 && given != "\"") return given[0];
  throw UsageError("--delimiter must be one character, or tab, and not {}", quote(given));
}

/// Whether `cell` looks like a number with separators, a currency or a unit, such as 1,000.5 or $3
/// or 12 kg.
bool is_formatted_number(std::string_view cell) {
  for (const std::string_view currency : {"$", "€", "£"}) {
    if (cell.starts_with(currency)) cell.remove_prefix(currency.size());
  }
  const size_t end = std::min(cell.find_first_not_of("0123456789,.' %"), cell.size());
  return end > 0 && absl::ascii_isdigit(cell[0]) &&
         (end == cell.size() || (cell[end - 1] == ' ' && cell.size() - end <= 4));
}

/// Statistics of one column of the sample, from which the column's kind is guessed.
class ColumnStats {
 public:
  void add(std::string_view cell, const pb::Input& input, char delimiter) {
    if (is_missing(cell)) return;
    ++filled_;
    cell = without_zero_fraction(cell, delimiter);
    sentences_ += std::ranges::count(cell, ' ') >= 5 ? 1 : 0;
    distinct_.insert(stable_hash(cell));
    has_lists_ |= input.has_list_separator() && cell.find(input.list_separator()) < cell.size();
    // nan and inf count as numbers here, so that parsing later reports them as errors.
    float any = 0;
    if (!number_in(cell, delimiter) && !absl::SimpleAtof({cell.data(), cell.size()}, &any)) {
      if (is_formatted_number(cell) && formatted_++ == 0) first_formatted_ = cell;
      return;
    }
    ++numbers_;
    const std::string_view digits = cell.substr(cell.starts_with('-') ? 1 : 0);
    const bool whole = digits.find_first_not_of("0123456789") == std::string_view::npos;
    has_fractions_ |= !whole && digits.find_first_of(".,") < digits.size();
    has_codes_ |= whole && digits.size() > 1 && digits[0] == '0';
    long_numbers_ += whole && digits.size() > 8 ? 1 : 0;
  }

  pb::Column::Kind kind(const std::string& name) const {
    const std::string lower = absl::AsciiStrToLower(name);
    const bool names_rows = lower == "id" || lower == "row_id" || lower == "index";
    if (name.empty() || name.starts_with("Unnamed: ") ||
        (names_rows && filled_ > 1 && distinct_.size() == filled_)) {
      return pb::Column::IGNORED;
    }
    // A column that is at least 90% numbers can still be numeric. A few words in it are mistakes,
    // which parsing should report.
    if (filled_ == 0 || has_lists_ || numbers_ * 10 < filled_ * 9) return pb::Column::CATEGORICAL;
    const bool names_ids = names_rows || lower.ends_with("_id") || lower.ends_with(" id") ||
                           name.ends_with("Id") || name.ends_with("ID") || lower.starts_with("id_");
    const bool ids = !has_fractions_ && (names_ids || has_codes_ || 2 * long_numbers_ > numbers_);
    return ids ? pb::Column::CATEGORICAL : pb::Column::NUMERIC;
  }

  /// Returns an example cell if the column is mostly quantities, but too many of them have units or
  /// separators for it to be numeric.
  std::optional<std::string> spoilt_by() const {
    const bool spoilt = formatted_ > 0 && numbers_ * 10 < filled_ * 9 &&
                        (numbers_ + formatted_) * 10 >= filled_ * 9;
    return spoilt ? std::optional(first_formatted_) : std::nullopt;
  }

  bool has_running_text() const { return !has_lists_ && 2 * sentences_ > filled_; }

 private:
  size_t sentences_ = 0;
  std::string first_formatted_;
  size_t formatted_ = 0;
  size_t filled_ = 0;
  size_t numbers_ = 0;
  size_t long_numbers_ = 0;
  bool has_fractions_ = false;
  bool has_codes_ = false;
  bool has_lists_ = false;
  absl::flat_hash_set<uint64_t> distinct_;
};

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

void guess_columns(pb::Input& input, const Window& sample) {
  const CsvHeader header(input, sample.header);
  find_label(input, header);
  std::vector<ColumnStats> stats(header.names.size());
  CsvCells cells;
  for (const Line& line : sample.lines) {
    try {
      cells.split(line.text, header.delimiter);
    } catch (const Error&) {
      // The row is bad, and training will report it.
      continue;
    }
    if (cells.size() < stats.size()) continue;
    for (size_t i = 0; i < stats.size(); ++i) stats[i].add(cells[i], input, header.delimiter);
  }
  for (size_t i = 0; i < stats.size(); ++i) {
    const std::string& name = header.names[i];
    if (name.empty() || name == input.label() || name == input.weight()) continue;
    pb::Column& column = *input.add_columns();
    column.set_name(name);
    column.set_kind(stats[i].kind(name));
    if (any_matches(input.categorical(), name) || any_matches(input.ignore(), name)) continue;
    if (const auto example = stats[i].spoilt_by()) {
      spdlog::warn(
          "{}: column {} is taken as categories, because {} is not a plain number\n  if it holds "
          "quantities, write them without units or separators",
          sample.path, quote(name), quote(*example));
    } else if (stats[i].has_running_text()) {
      spdlog::warn(
          "{}: column {} holds running text, and each whole cell is taken as one category\n  pass "
          "--list-separator ' ' for its words, or write the file as fasttext",
          sample.path, quote(name));
    }
  }
  if (input.columns().empty()) throw Error("it has no column other than the label");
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

void describe_csv(pb::Input& input, const Sample& sample) {
  if (!input.columns().empty()) return apply_column_flags(input, false);
  const Window rows = sample();
  try {
    guess_columns(input, rows);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    const Format* guess = guess_format(rows.header);
    const bool other = guess != nullptr && guess->name != "csv";
    throw Error("{}: {}{}", rows.path, error.what(),
                other ? fmt::format("\n  the file looks like {}, not csv", guess->name) : "");
  }
  apply_column_flags(input, false);
  log_columns(input);
}

}  // namespace troupe
