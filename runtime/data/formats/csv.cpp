// This file parses CSV with a header line. Each file's columns are matched to the input's by name.

#include <absl/strings/str_split.h>

#include <map>
#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/csv_cells.hpp"
#include "runtime/data/formats/csv_columns.hpp"
#include "runtime/data/formats/times.hpp"
#include "runtime/data/formats/word_coder.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

bool resembles_csv(std::string_view line) {
  return line.find(guess_delimiter(line)) != std::string_view::npos;
}

/// Returns the settings with which the words of a text column are read.
pb::Input word_options_of_text() {
  pb::Input options;
  options.set_lowercase(true);
  options.set_split_punctuation(true);
  return options;
}

class CsvParser final : public Parser {
 public:
  CsvParser(const pb::Input& input, Labels labels)
      : Parser(input),
        input_(input),
        labels_(labels),
        missing_(input.more_missing_words() ? Missing::kCategory : Missing::kClassic),
        word_coder_(word_options_of_text()) {
    // Until the columns are known, the parser is used only to read a sample.
    if (input.columns().empty()) return;
    const std::vector<bool> chosen = choose_slots(input, column_names(input));
    for (size_t i = 0; const pb::Column& column : input.columns()) {
      if (chosen[i++] && column.kind() != pb::Column::IGNORED) add_slots(column);
    }
    schema_.has_numbers = !quantities_.empty();
    std::map<std::string_view, const pb::Distribution*> learned;
    for (const pb::Distribution& numbers : input.numbers()) learned[numbers.slot()] = &numbers;
    for (FloatSlot& slot : schema_.float_slots) {
      if (learned.contains(slot.name)) slot.scale.emplace(*learned[slot.name]);
    }
  }

  void read_header(std::string_view line) override {
    const CsvHeader header(input_, line);
    first_line_ = trim(line);
    delimiter_ = header.delimiter;
    header_ = header.names;
    if (input_.columns().empty()) return;
    const auto find = [&](const std::string& name, std::string_view purpose = "for the model") {
      return header.find(name, purpose, "the first line must name the columns, in any order");
    };
    for (Categories& column : categories_) column.place = find(column.name);
    for (Quantities& column : quantities_) column.place = find(column.name);
    kept_.clear();
    for (const std::string& name : input_.keep()) kept_.push_back(find(name, "to --keep"));
    if (labels_ == Labels::kIgnored) return;
    if (input_.has_label()) label_ = find(input_.label(), "for the label");
    weight_.reset();
    if (input_.has_weight() && std::ranges::count(header_, input_.weight()) > 0)
      weight_ = find(input_.weight());
  }

  bool goes_on(std::string_view line) const override {
    return ends_within_quotes(line, delimiter_);
  }

  /// Skips the sep= line and the rows of empty cells that spreadsheets write, and the repeated
  /// headers of concatenated files. When predicting, a row of empty cells is a record.
  bool holds_record(std::string_view line) const override {
    if (header_.empty() && line.starts_with("sep=") && trim(line).size() <= 5) return false;
    if (labels_ == Labels::kIgnored && !header_.empty() && line.find(delimiter_) < line.size()) {
      return trim(line) != first_line_;
    }
    const auto is_filler = [&](char c) {
      return is_space(c) || c == ',' || c == ';' || c == delimiter_;
    };
    return !std::ranges::all_of(line, is_filler) && trim(line) != first_line_;
  }

  void parse(std::string_view line, Record& record) override {
    split(line);
    for (const size_t column : kept_) record.keep(cells_[column]);
    add_ids(record);
    for (Quantities& column : quantities_) add_numbers(column, record);
    if (labels_ == Labels::kIgnored) return;
    read_label(record);
    if (!input_.has_weight()) return;
    const double weight = weight_ ? number_in(cells_[*weight_], delimiter_).value_or(-1) : -1;
    record.lacks_weight = weight < 0;
    if (weight >= 0) record.importance = static_cast<float>(weight);
  }

  void scan(std::string_view line, Record& record) override {
    split(line);
    if (names_ != nullptr) add_ids(record);
    if (labels_ == Labels::kRequired) read_label(record);
  }

 private:
  /// A column that gives an id slot. `place` is its position in the current file.
  struct Categories {
    std::string name;
    uint64_t seed;
    bool is_text;
    size_t place = 0;
  };
  /// A column that gives float slots. It has a reader if it holds times.
  struct Quantities {
    std::string name;
    std::optional<TimeReader> times = {};
    size_t place = 0;
  };

  void add_slots(const pb::Column& column) {
    const std::vector<std::string> floats = float_slots_of(column);
    for (const std::string& name : floats) schema_.float_slots.push_back({name, 1});
    if (!floats.empty()) quantities_.push_back({column.name()});
    if (column.kind() == pb::Column::TIME) quantities_.back().times.emplace(input_.day_first());
    if (!floats.empty() && !column.also_categorical()) return;
    schema_.id_slots.push_back(column.name());
    categories_.push_back(
        {column.name(), stable_hash(column.name()), column.kind() == pb::Column::TEXT});
  }

  void split(std::string_view line) {
    cells_.split(line, delimiter_);
    size_t count = cells_.size();
    while (count > header_.size() && cells_[count - 1].empty()) --count;
    if (count != header_.size()) {
      throw Error("the row has {} cells, and the header has {}", count, header_.size());
    }
  }

  void add_ids(Record& record) {
    for (const Categories& column : categories_) {
      const std::string_view cell = cells_[column.place];
      if (column.is_text) {
        words_.split_words(is_missing(cell, missing_) ? "" : cell);
        for (size_t i = 0; i < words_.size(); ++i) word_coder_.add(words_[i], record, names_);
      } else if (input_.list_separator().empty()) {
        add_category(column, cell, record);
      } else {
        for (const absl::string_view item :
             absl::StrSplit(absl::string_view(cell.data(), cell.size()), input_.list_separator())) {
          add_category(column, trim({item.data(), item.size()}), record);
        }
      }
      record.end_slot();
    }
  }

  void add_category(const Categories& column, std::string_view text, Record& record) const {
    if (is_missing(text, missing_)) return;
    text = without_zero_fraction(text, delimiter_);
    const uint64_t id = record.ids.emplace_back(stable_hash(text, column.seed));
    if (names_ != nullptr && names_->wants(id))
      names_->add(id, fmt::format("{}={}", column.name, text));
  }

  void add_numbers(Quantities& column, Record& record) const {
    const std::string_view cell = cells_[column.place];
    const auto value = column.times ? column.times->read(without_zero_fraction(cell, delimiter_))
                                    : number_in(cell, delimiter_);
    if (!value && !is_missing(cell, Missing::kNumber)) {
      throw Error("column {}: {} {}; if it holds names, pass --categorical", quote(column.name),
                  quote(cell), column.times ? "is not a date or a timestamp" : kNotANumber);
    }
    if (!column.times) return record.numbers.push_back(value.value_or(NAN));
    for (const double part : parts_of_time(value.value_or(0)))
      record.numbers.push_back(value ? part : NAN);
  }

  void read_label(Record& record) {
    if (!input_.has_label()) return;
    const std::string_view cell = cells_[label_];
    if (const auto digit = digit_for_word(cell)) {
      record.label = *digit;
      record.label_word = cell;
      return;
    }
    record.label = without_zero_fraction(cell, delimiter_);
    // A label with a decimal comma is respelled, so that it parses as a number.
    if (delimiter_ != ';' || record.label.find(',') >= record.label.size() ||
        !input_.more_missing_words())
      return;
    if (const auto number = number_in(cell, delimiter_))
      record.label = respelled_label_ = fmt::to_string(*number);
  }

  pb::Input input_;
  Labels labels_;
  /// The spellings of a missing category.
  Missing missing_;
  WordCoder word_coder_;
  std::vector<Categories> categories_;
  std::vector<Quantities> quantities_;
  /// The members from here to `weight_` come from the current file's header.
  std::string first_line_;
  char delimiter_ = ',';
  std::vector<std::string> header_;
  std::vector<size_t> kept_;
  size_t label_ = 0;
  std::optional<size_t> weight_;
  CsvCells cells_;
  Tokens words_;
  std::string respelled_label_;
};

}  // namespace

extern const Format kCsv{
    .name = "csv",
    .named_labels = false,
    .make_parser = construct<CsvParser>,
    .resembles = resembles_csv,
    .options =
        "label columns categorical numeric dates text ignore weight delimiter list_separator keep "
        "day_first more_missing_words numbers",
    .has_header = true,
    .may_name_classes = true,
    .extensions = ".csv .tsv",
    .is_sampled = true,
    .describe_table = describe_csv,
    .has_categories = true};

}  // namespace troupe
