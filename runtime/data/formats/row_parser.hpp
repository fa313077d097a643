#pragma once

#include <optional>

#include "runtime/data/formats/packed_record.hpp"
#include "runtime/data/records/window.hpp"

namespace troupe {

/// Parses the rows of any of a job's files, be they text or packed. Not thread-safe.
class RowParser {
 public:
  RowParser(const pb::Input& input, Labels labels)
      : input_(input), labels_(labels), parser_(make_parser(input, labels)) {}

  /// The next rows are from there. Throws if the file does not fit the input.
  void use(const Origin& origin);
  bool is_packed(std::string_view row) const { return unpacker_ && troupe::is_packed(row); }
  /// These clear the record first, and throw as a Parser does.
  void parse(std::string_view row, Record& record);
  void scan(std::string_view row, Record& record);
  /// For the copy of a bad row. A packed one is given as MultiSlot text.
  std::string text_of(std::string_view row);

  /// See Parser. Packed records have no names.
  void collect(Names* names) { parser_->collect(names); }
  const Parser& text() const { return *parser_; }
  const Schema& schema() const { return parser_->schema(); }
  const std::string& format() const { return input_.format(); }

 private:
  pb::Input input_;
  Labels labels_;
  std::unique_ptr<Parser> parser_;
  std::optional<RecordUnpacker> unpacker_;
  std::string header_;
  std::string description_;
};

/// Adds a record's id slots, float slots and `label` to `text`, as a MultiSlot row.
void append_multislot(const Schema& schema, const Record& record, std::string_view label,
                      std::string& text);

}  // namespace troupe
