#pragma once

#include <optional>

#include "runtime/data/codecs/line_reader.hpp"
#include "runtime/data/formats/csv_splitter.hpp"
#include "runtime/data/formats/format.hpp"

namespace troupe {

/// Joins the lines of a record that has line breaks within it, such as a CSV row with a quoted cell
/// of several lines.
class RowJoiner {
 public:
  static constexpr uint64_t kMaxLines = 1000;
  static constexpr size_t kMaxBytes = size_t{4} << 20;

  /// For a format whose parser says when a record goes on. The parser must outlive this object.
  explicit RowJoiner(const Parser& parser) : parser_(&parser) {}
  explicit RowJoiner(CsvSplitter csv) : csv_(std::move(csv)) {}

  /// Returns the whole record that starts with `line`, which `lines` has just returned, and adds
  /// the number of further lines to `number`. Throws if the record has no end within the limits.
  std::string_view complete(std::string_view line, LineReader& lines, const std::string& path,
                            uint64_t& number);

 private:
  bool goes_on(std::string_view row) { return csv_ ? csv_->goes_on(row) : parser_->goes_on(row); }

  const Parser* parser_ = nullptr;
  std::optional<CsvSplitter> csv_;
  bool has_warned_ = false;
};

}  // namespace troupe
