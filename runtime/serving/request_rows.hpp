#pragma once

// This folder answers the requests of `troupe serve`. A request's JSON or tensors are read into
// RequestRows. A RequestBatcher gives those to the parsers that training uses, and a Scorer runs
// the network. `ServingRoutes` ties these together, and needs no socket.
//
// A bad request is thrown as an Error, whose message names the row and the column.

#include <absl/container/flat_hash_map.h>

#include "runtime/data/formats/cell_row.hpp"
#include "runtime/data/formats/table_layout.hpp"

namespace troupe {

/// The limits on one request, besides that on the size of its body.
struct RequestLimits {
  static constexpr size_t kRows = 10'000;
  /// The limit on rows times the model's columns, on the elements of all tensors together, and on
  /// the ids of all rows together.
  static constexpr size_t kValues = size_t{1} << 22;
  static constexpr size_t kIdsInRow = size_t{1} << 16;
  /// How deep objects and arrays may nest, counting the request's own.
  static constexpr size_t kDepth = 32;
  static constexpr size_t kTopK = 1'000;
  /// The limit on rows times top_k.
  static constexpr size_t kResults = 100'000;
  /// Each word of a request for neighbours makes the server read a whole table.
  static constexpr size_t kWords = 32;
};

/// The raw values of one request, by column and row. It keeps its memory from one request to the
/// next. Not thread-safe.
class RequestRows {
 public:
  /// Stands in place of a row's number for the values that all rows share.
  static constexpr size_t kContext = SIZE_MAX;
  /// The place of a column that the model does not use.
  static constexpr size_t kUnused = SIZE_MAX;
  /// The only column of a model that takes lines.
  static constexpr const char* kLine = "line";

  /// Without `columns`, the rows are lines of text.
  explicit RequestRows(std::optional<std::vector<std::string>> columns = std::nullopt);

  /// Returns a row's name for a message.
  static std::string name_of(size_t row);

  bool takes_lines() const { return takes_lines_; }
  const std::vector<std::string>& columns() const { return columns_; }
  /// Returns the position in `columns` for a name, which may differ in case, or kUnused.
  size_t place_of(std::string_view name);

  void clear();
  size_t size() const { return size_; }
  /// Makes the request have at least this many rows. Throws if that is too many.
  void grow(size_t rows) {
    if (rows > most_rows_) throw Error("a request may have at most {} rows", most_rows_);
    size_ = std::max(size_, rows);
  }
  /// Starts a cell of a row that exists. The caller must add one value or one list to the result.
  CellRowWriter& start_cell(size_t place, size_t row);
  /// Sets a cell or a line. A line is not copied, and must stay alive.
  void set_text(size_t place, size_t row, std::string_view text);
  /// Turns the value that a column has in the first row into one that all rows share.
  void share(size_t place);

  bool has_context() const { return has_context_; }
  bool has(size_t place, size_t row) const { return start_of(place, row) != 0; }
  /// Returns a cell as a cell row holds it, with its size in front. An absent cell is empty.
  std::string_view stored_cell(size_t place, size_t row) const;
  /// Throws if the row was given without a line.
  std::string_view line(size_t row) const;

 private:
  uint32_t start_of(size_t place, size_t row) const {
    if (row == kContext) return context_[place];
    return row < starts_[place].size() ? starts_[place][row] : 0;
  }

  bool takes_lines_;
  std::vector<std::string> columns_;
  size_t most_rows_;
  absl::flat_hash_map<std::string, size_t> places_;
  absl::flat_hash_map<std::string, size_t> folded_places_;
  size_t size_ = 0;
  /// All the cells, in the order in which they came.
  CellRowWriter cells_;
  /// For each column and row, where the cell starts in `cells_`, or 0 if it is absent.
  std::vector<std::vector<uint32_t>> starts_;
  std::vector<uint32_t> context_;
  bool has_context_ = false;
  std::vector<std::optional<std::string_view>> lines_;
};

inline CellRowWriter& RequestRows::start_cell(size_t place, size_t row) {
  if (takes_lines_) throw Error("a line must be a string");
  const auto start = static_cast<uint32_t>(cells_.row().size());
  if (row == kContext) {
    context_[place] = start;
    has_context_ = true;
  } else if (std::vector<uint32_t>& starts = starts_[place]; row == starts.size()) {
    starts.push_back(start);
  } else {
    starts.resize(std::max(starts.size(), row + 1));
    starts[row] = start;
  }
  return cells_;
}

inline std::string_view RequestRows::stored_cell(size_t place, size_t row) const {
  const uint32_t start = start_of(place, row);
  if (start == 0) return {"\0", 1};
  const char* cell = cells_.row().data() + start;
  const auto size = static_cast<uint8_t>(*cell);
  return {cell, size < 255 ? size_t{1} + size : size_t{5} + load_number<uint32_t>({cell + 1, 4})};
}

}  // namespace troupe
