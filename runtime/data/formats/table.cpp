// This file parses the rows of a table, whether they come from CSV, JSON lines, Parquet or a data
// frame. Each file's columns are matched to the input's by name.

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <map>
#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/cell_row.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/csv_cells.hpp"
#include "runtime/data/formats/find_layout.hpp"
#include "runtime/data/formats/row_splitter.hpp"
#include "runtime/data/formats/table_columns.hpp"
#include "runtime/data/formats/times.hpp"
#include "runtime/data/formats/word_coder.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

bool resembles_csv(std::string_view line) {
  return !resembles_json_object(line) && line.find(guess_delimiter(line)) != std::string_view::npos;
}

/// Returns the settings with which the words of a text column are read.
pb::Input word_options_of_text(const pb::Input& input) {
  pb::Input options;
  options.set_lowercase(input.lowercase() || !input.has_lowercase());
  options.set_split_punctuation(input.split_punctuation() || !input.has_split_punctuation());
  options.set_ngrams(input.ngrams());
  return options;
}

class TableParser final : public Parser {
 public:
  TableParser(const pb::Input& input, Labels labels)
      : Parser(input),
        input_(input),
        labels_(labels),
        missing_(input.more_missing_words() ? Missing::kCategory : Missing::kClassic),
        word_coder_(word_options_of_text(input)) {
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

  void read_header(std::string_view header) override {
    pb::TableLayout layout = layout_in(input_, labels_, header);
    const WantedColumns wanted(input_, labels_);
    if (layout.kind() == pb::TableLayout::JSON_LINES) check_json_keys(layout, wanted);
    const std::string_view remedy = layout.kind() != pb::TableLayout::DELIMITED
                                        ? "every file must have the columns that the model reads"
                                    : layout.has_header_line()
                                        ? "the first line must name the columns, in any order; if "
                                          "it does not, pass --columns A,B"
                                        : "pass --columns with the model's name for each column";
    const ColumnIndex& columns = rows_.emplace(input_, std::move(layout), wanted.all).columns();
    delimiter_ = rows_->delimiter();
    if (input_.columns().empty()) return;
    for (Categories& column : categories_)
      column.place = columns.find(column.name, "for the model", remedy);
    for (Quantities& column : quantities_)
      column.place = columns.find(column.name, "for the model", remedy);
    kept_.clear();
    for (const std::string& name : input_.keep())
      kept_.push_back(columns.find(name, "to --keep", remedy));
    if (labels_ == Labels::kIgnored) return;
    if (input_.has_label()) label_ = columns.find(input_.label(), "for the label", remedy);
    weight_.reset();
    if (input_.has_weight() && columns.place_of(input_.weight()))
      weight_ = columns.find(input_.weight(), "for the --weight", remedy);
  }

  /// Skips the rows of empty cells that spreadsheets write, and the repeated headers of
  /// concatenated files. When predicting, a row of empty cells is a record.
  bool holds_record(std::string_view line) const override {
    if (!rows_ || rows_->layout().kind() == pb::TableLayout::JSON_LINES) return !trim(line).empty();
    if (rows_->layout().kind() == pb::TableLayout::CELL_ROWS) return true;
    const std::string& header = rows_->layout().header_line();
    if (!header.empty() && trim(line) == header) return false;
    if (labels_ == Labels::kIgnored && line.find(rows_->layout().delimiter()) < line.size())
      return true;
    const auto is_filler = [&](char c) {
      return is_space(c) || c == ',' || c == ';' || c == delimiter_;
    };
    return !std::ranges::all_of(line, is_filler);
  }

  void parse(std::string_view line, Record& record) override {
    split(line);
    for (const size_t column : kept_) record.keep(cell_as_text(cells_[column]));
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

  /// A JSON line may lack any key, but a file whose first lines have none of the model's is the
  /// wrong file.
  void check_json_keys(const pb::TableLayout& layout, const WantedColumns& wanted) const {
    if (layout.names().empty() || wanted.all.empty()) return;
    const ColumnIndex keys(layout, wanted.all);
    const auto is_found_feature = [&](const auto& column) {
      return keys.place_of(column.name).has_value();
    };
    if (std::ranges::any_of(categories_, is_found_feature) ||
        std::ranges::any_of(quantities_, is_found_feature))
      return;
    keys.find(wanted.all[0], "for the model", "the rows must have the keys that the model reads");
  }

  void split(std::string_view line) {
    if (!rows_) throw Error("the table's header has not been read");
    cells_ = rows_->split(line);
  }

  void add_ids(Record& record) {
    for (const Categories& column : categories_) {
      const std::string_view cell = cells_[column.place];
      if (is_list(cell)) {
        for_each_item(cell, [&](std::string_view item) {
          column.is_text ? add_words(item, record) : add_category(column, item, record);
        });
      } else if (is_quantity(cell)) {
        add_id(column, quantity_as_text(quantity_in(cell), number_text_), record);
      } else if (column.is_text) {
        add_words(cell, record);
      } else if (input_.list_separator().empty()) {
        add_category(column, cell, record);
      } else {
        for (const absl::string_view item :
             absl::StrSplit(absl::string_view(cell.data(), cell.size()), input_.list_separator())) {
          add_category(column, trim({item.data(), item.size()}), record);
        }
      }
      column.is_text ? word_coder_.end_slot(record) : record.end_slot();
    }
  }

  void add_words(std::string_view text, Record& record) {
    words_.split_words(is_missing(text, missing_) ? "" : text);
    for (size_t i = 0; i < words_.size(); ++i) word_coder_.add(words_[i], record, names_);
  }

  void add_category(const Categories& column, std::string_view text, Record& record) {
    if (is_missing(text, missing_)) return;
    text = without_zero_fraction(text, delimiter_);
    if (input_.more_missing_words()) text = with_plain_truth(text);
    if (input_.lowercase()) text = in_lower_case(text, lowered_);
    add_id(column, text, record);
  }

  void add_id(const Categories& column, std::string_view text, Record& record) const {
    const uint64_t id = record.ids.emplace_back(stable_hash(text, column.seed));
    if (names_ != nullptr && names_->wants(id))
      names_->add(id, fmt::format("{}={}", column.name, text));
  }

  void add_numbers(Quantities& column, Record& record) const {
    const std::string_view cell = cells_[column.place];
    if (is_quantity(cell) && !column.times && std::abs(quantity_in(cell)) <= FLT_MAX)
      return record.numbers.push_back(quantity_in(cell));
    const auto value = column.times ? column.times->read(without_zero_fraction(cell, delimiter_))
                                    : number_in(cell, delimiter_);
    if (!value && !is_missing(cell, Missing::kNumber)) {
      throw Error("column {}: {} {}; if it holds names, pass --categorical", quote(column.name),
                  quote(cell_as_text(cell)),
                  column.times ? "is not a date or a timestamp" : kNotANumber);
    }
    if (!column.times) return record.numbers.push_back(value.value_or(NAN));
    for (const double part : parts_of_time(value.value_or(0)))
      record.numbers.push_back(value ? part : NAN);
  }

  void read_label(Record& record) {
    if (!input_.has_label()) return;
    const std::string_view cell = cells_[label_];
    if (is_list(cell))
      throw Error("the label {} is a list, and must be one value", quote(cell_as_text(cell)));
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
  std::optional<RowSplitter> rows_;
  char delimiter_ = ',';
  std::vector<size_t> kept_;
  size_t label_ = 0;
  std::optional<size_t> weight_;
  std::span<const std::string_view> cells_;
  Tokens words_;
  NumberText number_text_{};
  std::string lowered_;
  std::string respelled_label_;
};

constexpr Format table_format(std::string_view name, std::string_view extensions,
                              bool (*resembles)(std::string_view)) {
  return {.name = name,
          .named_labels = false,
          .make_parser = construct<TableParser>,
          .resembles = resembles,
          .options =
              "label columns categorical numeric dates text ignore weight delimiter list_separator "
              "keep "
              "day_first more_missing_words numbers no_header column_names quotes lowercase "
              "split_punctuation ngrams",
          .has_header = true,
          .may_name_classes = true,
          .extensions = extensions,
          .is_sampled = true,
          .describe_table = describe_table,
          .has_categories = true,
          .is_table = true};
}

}  // namespace

extern const Format kCsv = table_format("csv", ".csv .tsv", resembles_csv);
extern const Format kJsonLines =
    table_format("jsonl", ".jsonl .ndjson .json", resembles_json_object);
extern const Format kParquet = table_format("parquet", ".parquet .parq .pq", nullptr);

}  // namespace troupe
