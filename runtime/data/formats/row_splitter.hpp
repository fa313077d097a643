#pragma once

#include "runtime/data/formats/csv_splitter.hpp"
#include "runtime/data/formats/json_splitter.hpp"
#include "runtime/data/formats/table_layout.hpp"

namespace troupe {

/// Returns a splitter that checks CSV rows against the layout's header.
CsvSplitter csv_splitter_for(const pb::Input& input, const pb::TableLayout& layout);

/// Splits the rows of one table file into cells, however they are written. Not thread-safe.
class RowSplitter {
 public:
  /// JSON lines have no columns of their own, so they are split into those that are `wanted`.
  RowSplitter(const pb::Input& input, pb::TableLayout layout,
              const std::vector<std::string>& wanted);
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter() = default;

  /// Returns the row's cells, in the places that `columns()` gives. They are valid until the next
  /// call. Throws an Error that says what is wrong with a bad row.
  const std::vector<std::string_view>& split(std::string_view row);
  const ColumnIndex& columns() const { return columns_; }
  const pb::TableLayout& layout() const { return layout_; }
  /// The delimiter, by which `number_in` tells whether a comma is a decimal point.
  char delimiter() const { return layout_.delimiter().size() == 1 ? layout_.delimiter()[0] : ','; }

 private:
  pb::TableLayout layout_;
  ColumnIndex columns_;
  std::optional<CsvSplitter> csv_;
  std::optional<JsonSplitter> json_;
  std::vector<std::string_view> cells_;
};

}  // namespace troupe
