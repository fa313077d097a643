#pragma once

#include <optional>

#include "runtime/data/formats/packed_record.hpp"
#include "runtime/data/records/window.hpp"

namespace troupe {

/// Parses the rows of any of a job's files, whether they are text or packed records. Not
/// thread-safe.
class RowParser {
 public:
  RowParser(const pb::Input& input, Labels labels)
      : input_(input), labels_(labels), parser_(make_parser(input, labels)) {}

  /// Prepares to parse rows that come from `origin`. Throws if that file does not fit the input.
  void use(const Origin& origin);
  bool is_packed(std::string_view row) const { return unpacker_ && troupe::is_packed(row); }
  /// Clears `record`, and parses `row` into it. Throws an Error that says what is wrong with a bad
  /// row.
  void parse(std::string_view row, Record& record);
  /// Works like `parse`, but may fill in only what a scan needs. See Parser::scan.
  void scan(std::string_view row, Record& record);
  /// Returns a bad row as text, for the file of skipped rows. A packed row is written as MultiSlot
  /// text, and a cell row as CSV.
  std::string text_of(std::string_view row);

  /// Makes `parse` add the names behind the ids of text rows to `names`. Packed records have no
  /// names.
  void collect(Names* names) { parser_->collect(names); }
  /// The parser for rows that are text.
  const Parser& text() const { return *parser_; }
  const Schema& schema() const { return parser_->schema(); }
  const pb::Input& input() const { return input_; }
  const std::string& format() const { return input_.format(); }

 private:
  pb::Input input_;
  Labels labels_;
  std::unique_ptr<Parser> parser_;
  std::optional<RecordUnpacker> unpacker_;
  std::string header_;
  std::string description_;
};

/// Appends a record's id slots, its float slots and `label` to `text`, as a MultiSlot row. A
/// table's numbers are written as their logarithms, because the format has no missing values.
void append_multislot(const Schema& schema, const Record& record, std::string_view label,
                      std::string& text);

}  // namespace troupe
