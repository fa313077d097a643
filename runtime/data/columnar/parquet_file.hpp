#pragma once

#include <functional>
#include <optional>

#include "runtime/data/columnar/arrow_rows.hpp"
#include "runtime/data/columnar/duckdb.hpp"
#include "runtime/host/descriptor.hpp"
#include "runtime/host/disk.hpp"

namespace troupe {

inline constexpr size_t kParquetStartBytes = 16;
/// Whether a file is Parquet, encrypted or not, judging by its first kParquetStartBytes bytes.
bool is_parquet(std::string_view start);

/// The rows from `begin` up to but not including `end`, counted from 0.
struct RowRange {
  uint64_t begin = 0;
  uint64_t end = 0;
};

/// An open Parquet file. Failures are thrown as Errors that name it.
class ParquetFile {
 public:
  /// Opens a file on `disk`.
  ParquetFile(Disk& disk, std::string path);
  /// Copies `content` to a temporary file and opens that, since Parquet is read from its end.
  ParquetFile(Source& content, std::string path);

  const std::string& path() const { return path_; }
  const std::vector<ArrowColumn>& columns() const { return columns_; }
  /// Returns the row groups that have rows, in order. They come as one range if the file cannot be
  /// read in parts.
  std::vector<RowRange> row_groups() const;

 private:
  friend class ParquetRows;

  void copy(Source& content);
  void read_schema();
  /// Returns the call of a DuckDB function that reads this file.
  std::string call(std::string_view function, std::string_view options = "") const;
  /// Runs `work`, and adds the file's name and a remedy to an Error that it throws.
  void with_context(const std::function<void()>& work) const;

  std::string path_;
  Descriptor file_;
  std::vector<ArrowColumn> columns_;
  /// Whether a column has the name by which DuckDB selects rows.
  bool hides_row_numbers_ = false;
};

/// Reads some columns of some rows of a Parquet file as cell rows, in memory that does not grow
/// with the file. Not thread-safe.
class ParquetRows {
 public:
  /// Reading a numeric column as quantities saves writing and parsing its text.
  enum class Use : uint8_t { kSkipped, kText, kQuantities };
  /// Is given all the columns' names, and returns how to read each.
  using ColumnChoice = std::function<std::vector<Use>(const pb::TableLayout& all)>;

  /// Without a `range`, it reads the whole file. The columns of the folders around the file, such
  /// as day=3, come after its own.
  ParquetRows(ParquetFile file, std::optional<RowRange> range, const ColumnChoice& choose);

  const pb::TableLayout& layout() const { return layout_; }
  /// Returns the next row, or nothing at the end. To keep the row beyond the next call, keep a copy
  /// of the pointer that `block()` returns now.
  std::optional<std::string_view> next();
  const std::shared_ptr<std::string>& block() const { return block_; }
  /// The share of the rows that have been returned, from 0 to 1.
  double fraction_done() const;

 private:
  /// Returns the query for the chosen columns, whose paths it changes to those in the result.
  std::string query_for(std::vector<ArrowColumn>& columns, bool is_whole_file) const;
  bool next_batch();
  CellRowWriter* next_of_batch();

  ParquetFile file_;
  RowRange range_;
  pb::TableLayout layout_;
  std::vector<std::string> partition_values_;
  std::optional<ArrowRows> rows_;
  std::optional<DuckDbQuery> query_;
  ArrowOwner<ArrowArray> batch_;
  uint64_t returned_ = 0;
  std::shared_ptr<std::string> block_ = std::make_shared<std::string>();
};

}  // namespace troupe
