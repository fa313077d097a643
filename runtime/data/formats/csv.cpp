// This file parses CSV with a header line. Each file's columns are matched to the input's by name.

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/csv_cells.hpp"
#include "runtime/data/formats/csv_columns.hpp"

namespace troupe {
namespace {

bool resembles_csv(std::string_view line) {
  return line.find(guess_delimiter(line)) != std::string_view::npos;
}

class CsvParser final : public Parser {
 public:
  CsvParser(const pb::Input& input, Labels labels) : Parser(input), input_(input), labels_(labels) {
    // Until the columns are known, the parser is used only to read a sample.
    if (input.columns().empty()) return;
    std::vector<std::string> names;
    for (const pb::Column& column : input.columns()) names.push_back(column.name());
    const std::vector<bool> chosen = choose_slots(input, names);
    for (size_t i = 0; const pb::Column& column : input.columns()) {
      if (!chosen[i++] || column.kind() == pb::Column::IGNORED) continue;
      if (column.kind() == pb::Column::NUMERIC) {
        schema_.float_slots.push_back({column.name(), 1});
      } else {
        schema_.id_slots.push_back(column.name());
      }
    }
  }

  void read_header(std::string_view line) override {
    const CsvHeader header(input_, line);
    first_line_ = trim(line);
    delimiter_ = header.delimiter;
    names_ = header.names;
    if (input_.columns().empty()) return;
    const auto find = [&](const std::string& name, std::string_view purpose = "for the model") {
      return header.find(name, purpose, "the first line must name the columns, in any order");
    };
    categories_.clear();
    numbers_.clear();
    kept_.clear();
    for (const std::string& name : schema_.id_slots)
      categories_.emplace_back(find(name), stable_hash(name));
    for (const FloatSlot& slot : schema_.float_slots) numbers_.push_back(find(slot.name));
    for (const std::string& name : input_.keep()) kept_.push_back(find(name, "to --keep"));
    if (labels_ == Labels::kIgnored) return;
    if (input_.has_label()) label_ = find(input_.label(), "for the label");
    if (input_.has_weight()) weight_ = find(input_.weight(), "for the --weight");
  }

  bool goes_on(std::string_view line) const override {
    return ends_within_quotes(line, delimiter_);
  }

  /// Skips the sep= line and the rows of empty cells that spreadsheets write, and the repeated
  /// headers of concatenated files. When predicting, a row of empty cells is a record.
  bool holds_record(std::string_view line) const override {
    if (names_.empty() && line.starts_with("sep=") && trim(line).size() <= 5) return false;
    if (labels_ == Labels::kIgnored && !names_.empty() && line.find(delimiter_) < line.size()) {
      return trim(line) != first_line_;
    }
    const auto is_filler = [&](char c) {
      return is_space(c) || c == ',' || c == ';' || c == delimiter_;
    };
    return !std::ranges::all_of(line, is_filler) && trim(line) != first_line_;
  }

  void parse(std::string_view line, Record& record) override {
    cells_.split(line, delimiter_);
    size_t count = cells_.size();
    while (count > names_.size() && cells_[count - 1].empty()) --count;
    if (count != names_.size()) {
      throw Error("the row has {} cells, and the header has {}", count, names_.size());
    }
    for (const size_t column : kept_) record.keep(cells_[column]);
    for (const auto& [column, seed] : categories_) {
      add_categories(cells_[column], seed, record);
      record.end_slot();
    }
    for (const size_t column : numbers_) {
      record.floats.push_back(is_missing(cells_[column]) ? 0 : log_scale(number(column)));
    }
    if (labels_ == Labels::kIgnored) return;
    if (input_.has_label()) record.label = label_in(cells_[label_]);
    if (input_.has_weight() && (record.importance = number(weight_)) < 0) {
      throw Error("column {}: a weight cannot be negative", quote(names_[weight_]));
    }
  }

 private:
  void add_categories(std::string_view cell, uint64_t seed, Record& record) const {
    const auto add = [&](std::string_view text) {
      if (is_missing(text)) return;
      record.ids.push_back(stable_hash(without_zero_fraction(text, delimiter_), seed));
    };
    if (input_.list_separator().empty()) return add(cell);
    for (const absl::string_view item :
         absl::StrSplit(absl::string_view(cell.data(), cell.size()), input_.list_separator())) {
      add(trim({item.data(), item.size()}));
    }
  }

  float number(size_t column) const {
    if (const auto value = number_in(cells_[column], delimiter_)) return *value;
    throw Error("column {}: {} {}; if it holds names, pass --categorical", quote(names_[column]),
                quote(cells_[column]), kNotANumber);
  }

  std::string_view label_in(std::string_view cell) const {
    const auto is = [&](const char* word) {
      return absl::EqualsIgnoreCase({cell.data(), cell.size()}, word);
    };
    if (is("true") || is("yes")) return "1";
    return is("false") || is("no") ? "0" : without_zero_fraction(cell, delimiter_);
  }

  pb::Input input_;
  Labels labels_;
  /// The members from here to `weight_` come from the current file's header.
  std::string first_line_;
  char delimiter_ = ',';
  std::vector<std::string> names_;
  /// For each id slot, its column and the seed with which its values are hashed.
  std::vector<std::pair<size_t, uint64_t>> categories_;
  std::vector<size_t> numbers_;
  std::vector<size_t> kept_;
  size_t label_ = 0;
  size_t weight_ = 0;
  CsvCells cells_;
};

}  // namespace

extern const Format kCsv{
    .name = "csv",
    .named_labels = false,
    .make_parser = construct<CsvParser>,
    .resembles = resembles_csv,
    .options = "label columns categorical numeric ignore weight delimiter list_separator keep",
    .describe = describe_csv,
    .has_header = true,
    .may_name_classes = true};

}  // namespace troupe
