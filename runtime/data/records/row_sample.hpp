#pragma once

#include <string>
#include <vector>

#include "runtime/data/records/window.hpp"

namespace troupe {

/// Rows that were drawn at random from some files, and have not been parsed.
struct RowSample {
  struct Row {
    std::string text;
    /// The row's file, as an index into `origins`, and its line number there. See Line.
    size_t origin;
    uint64_t number;
  };

  /// The rows are in random order, so the first N of them are a smaller sample.
  std::vector<Row> rows;
  std::vector<Origin> origins;
  /// The number of rows in the files. It is an estimate, unless `counted_all` is set.
  uint64_t rows_in_all = 0;
  bool counted_all = true;
  /// The error of the first file that could not be read. The sample leaves such files out.
  std::string first_failure;

  bool has_every_row() const { return counted_all && rows.size() == rows_in_all; }
};

}  // namespace troupe
