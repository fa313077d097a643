// This file parses the rows of a table, whether they come from CSV, JSON lines, Parquet or a data
// frame. Each file's columns are matched to the input's by name.

#include <fmt/format.h>

#include <map>
#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/cell_row.hpp"
#include "runtime/data/formats/column_crosses.hpp"
#include "runtime/data/formats/column_roles.hpp"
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
        reader_(input),
        crosses_(input),
        word_coder_(word_options_of_text(input)) {
    // Until the columns are known, the parser is used only to read a sample.
    if (input.columns().empty()) return;
    const std::vector<bool> chosen = choose_slots(input, column_names(input));
    for (size_t i = 0; const pb::Column& column : input.columns()) {
      if (chosen[i++] && column.kind() != pb::Column::IGNORED) add_slots(column);
    }
    if (input.builds_history()) {
      schema_.history_slot = schema_.id_slots.size();
      schema_.id_slots.push_back("history of " + input.item());
    }
    schema_.id_slots.insert(schema_.id_slots.end(), input.cross().begin(), input.cross().end());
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
    reader_.set_delimiter(delimiter_);
    if (input_.columns().empty()) return;
    const auto place_of = [&](const std::string& name, bool may_lack) {
      return may_lack && !columns.place_of(name) ? kAbsent
                                                 : columns.find(name, "for the model", remedy);
    };
    for (Categories& column : categories_) column.place = place_of(column.name, column.may_lack);
    for (Quantities& column : quantities_) column.place = place_of(column.name, column.may_lack);
    crosses_.find_columns(columns, remedy);
    kept_.clear();
    for (const std::string& name : input_.keep())
      kept_.push_back(columns.find(name, "to --keep", remedy));
    if (labels_ == Labels::kIgnored) return;
    if (input_.has_label()) label_ = columns.find(input_.label(), "for the label", remedy);
    several_labels_.clear();
    for (const std::string& name : input_.labels())
      several_labels_.push_back(columns.find(name, "for --labels", remedy));
    if (input_.has_group()) group_ = columns.find(input_.group(), "for the --group", remedy);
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
    if (const auto group = group_ == kAbsent ? std::nullopt : reader_.spelling_of(cells_[group_]))
      record.group = std::max<uint64_t>(stable_hash(*group), 1);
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
  /// The place of a column that the current file does not have.
  static constexpr size_t kAbsent = SIZE_MAX;

  /// A column that gives an id slot. `place` is its position in the current file.
  struct Categories {
    std::string name;
    /// The column whose ids it has, which is the item's for a history. Its hash is the `seed`.
    std::string id_space;
    uint64_t seed;
    bool is_text;
    CategoryReader::Holds holds;
    bool may_lack;
    size_t place = 0;
  };
  /// A column that gives float slots. It has a reader if it holds times.
  struct Quantities {
    std::string name;
    bool may_lack;
    std::optional<TimeReader> times = {};
    size_t place = 0;
  };

  void add_slots(const pb::Column& column) {
    const std::string& name = column.name();
    const bool may_lack = may_be_absent(input_, column);
    const std::vector<std::string> floats = float_slots_of(column);
    for (const std::string& slot : floats) schema_.float_slots.push_back({slot, 1});
    if (is_item_feature(input_, name)) {
      schema_.item_features.insert(schema_.item_features.end(), floats.begin(), floats.end());
      if (floats.empty()) schema_.item_features.push_back(name);
    }
    if (!floats.empty()) quantities_.push_back({name, may_lack});
    if (column.kind() == pb::Column::TIME) quantities_.back().times.emplace(input_.day_first());
    if (!floats.empty() && !column.also_categorical()) return;
    const bool is_history = input_.has_history() && name == input_.history();
    if (is_history) schema_.history_slot = schema_.id_slots.size();
    if (input_.has_item() && name == input_.item()) schema_.item_slot = schema_.id_slots.size();
    schema_.id_slots.push_back(name);
    const std::string& id_space = is_history ? input_.item() : name;
    categories_.push_back(
        {name, id_space, stable_hash(id_space), column.kind() == pb::Column::TEXT,
         is_history ? CategoryReader::Holds::kSeveral : CategoryReader::Holds::kOne, may_lack});
  }

  std::string_view cell_at(size_t place) const { return place == kAbsent ? "" : cells_[place]; }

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
      const std::string_view cell = cell_at(column.place);
      if (!column.is_text || is_quantity(cell)) {
        reader_.for_each(cell, column.holds,
                         [&](std::string_view text) { add_id(column, text, record); });
      } else if (is_list(cell)) {
        for_each_item(cell, [&](std::string_view item) { add_words(item, record); });
      } else {
        add_words(cell, record);
      }
      column.is_text ? word_coder_.end_slot(record) : record.end_slot();
    }
    if (input_.builds_history()) record.end_slot();
    crosses_.add_ids(cells_, reader_, record, names_);
  }

  void add_words(std::string_view text, Record& record) {
    words_.split_words(is_missing(text, reader_.missing()) ? "" : text);
    for (size_t i = 0; i < words_.size(); ++i) word_coder_.add(words_[i], record, names_);
  }

  void add_id(const Categories& column, std::string_view text, Record& record) const {
    const uint64_t id = record.ids.emplace_back(stable_hash(text, column.seed));
    if (names_ != nullptr && names_->wants(id))
      names_->add(id, fmt::format("{}={}", column.id_space, text));
  }

  void add_numbers(Quantities& column, Record& record) const {
    const std::string_view cell = cell_at(column.place);
    if (is_quantity(cell) && !column.times && std::abs(quantity_in(cell)) <= FLT_MAX)
      return record.numbers.push_back(quantity_in(cell));
    const auto value = column.times ? column.times->read(without_zero_fraction(cell, delimiter_))
                                    : number_in(cell, delimiter_);
    if (!value && !is_missing(cell, Missing::kNumber)) {
      // A model that only predicts already has its columns, and cannot take the flag.
      throw Error("column {}: {} {}{}", quote(column.name), quote(cell_as_text(cell)),
                  column.times ? "is not a date or a timestamp" : kNotANumber,
                  labels_ == Labels::kIgnored ? "" : "; if it holds names, pass --categorical");
    }
    if (!column.times) return record.numbers.push_back(value.value_or(NAN));
    for (const double part : parts_of_time(value.value_or(0)))
      record.numbers.push_back(value ? part : NAN);
  }

  void read_label(Record& record) {
    if (input_.has_label()) {
      record.label = label_in(cells_[label_]);
      if (digit_for_word(cells_[label_])) record.label_word = cells_[label_];
    }
    if (several_labels_.empty()) return;
    joined_labels_.clear();
    for (const size_t place : several_labels_) {
      if (!is_missing(cells_[place], Missing::kNumber)) joined_labels_ += label_in(cells_[place]);
      joined_labels_ += kLabelEnd;
    }
    record.label = joined_labels_;
  }

  /// The result is valid until the next call.
  std::string_view label_in(std::string_view cell) {
    if (is_list(cell))
      throw Error("the label {} is a list, and must be one value", quote(cell_as_text(cell)));
    if (const auto digit = digit_for_word(cell)) return *digit;
    const std::string_view label = without_zero_fraction(cell, delimiter_);
    // A label with a decimal comma is respelled, so that it parses as a number.
    if (delimiter_ != ';' || label.find(',') >= label.size() || !input_.more_missing_words())
      return label;
    const auto number = number_in(cell, delimiter_);
    return number ? std::string_view(respelled_label_ = fmt::to_string(*number)) : label;
  }

  pb::Input input_;
  Labels labels_;
  CategoryReader reader_;
  ColumnCrosses crosses_;
  WordCoder word_coder_;
  std::vector<Categories> categories_;
  std::vector<Quantities> quantities_;
  /// The members from here to `weight_` come from the current file's header.
  std::optional<RowSplitter> rows_;
  char delimiter_ = ',';
  std::vector<size_t> kept_;
  size_t label_ = 0;
  std::vector<size_t> several_labels_;
  size_t group_ = kAbsent;
  std::optional<size_t> weight_;
  std::span<const std::string_view> cells_;
  Tokens words_;
  std::string joined_labels_;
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
              "split_punctuation ngrams user item history time user_features item_features "
              "builds_history labels label_scales cross group",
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
