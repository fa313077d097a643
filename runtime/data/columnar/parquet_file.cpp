#include "runtime/data/columnar/parquet_file.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "runtime/data/formats/partition_columns.hpp"
#include "runtime/data/formats/table_layout.hpp"
#include "runtime/host/posix_disk.hpp"
#include "runtime/host/temp_folder.hpp"

namespace troupe {
namespace {

/// A block of rows is smaller than the size at which malloc asks the kernel for each allocation.
constexpr size_t kRowBlockBytes = size_t{120} << 10;

Descriptor open_to_read(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

/// DuckDB is given this in place of the file's name, which it could take for a pattern or a URL.
std::string path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

void require_duckdb_for(const std::string& path) {
  try {
    require_duckdb();
  } catch (const Error& error) {
    throw Error("{}: {}", path, error.what());
  }
}

}  // namespace

bool is_parquet(std::string_view start) {
  // Text may start with the same letters, as in PARENT, but has no control bytes after them.
  return (start.starts_with("PAR1") || start.starts_with("PARE")) &&
         std::ranges::any_of(start, [](char c) { return is_space(c) && !absl::ascii_isspace(c); });
}

ParquetFile::ParquetFile(Disk& disk, std::string path)
    : path_(std::move(path)), file_(open_to_read(path_)) {
  require_duckdb_for(path_);
  const auto info = disk.info(path_);
  struct stat status {};
  // A simulated disk's files are not this machine's.
  if (!info || ::fstat(file_.get(), &status) != 0 ||
      info->identity != std::pair<uint64_t, uint64_t>(status.st_dev, status.st_ino))
    copy(*disk.open(path_, 0));
  read_schema();
}

ParquetFile::ParquetFile(Source& content, std::string path) : path_(std::move(path)) {
  require_duckdb_for(path_);
  copy(content);
  read_schema();
}

void ParquetFile::copy(Source& content) {
  // The folder is removed on return, and the copy lives for as long as it is open.
  const TempFolder folder;
  const std::string name = join_path(folder.path(), "copy.parquet");
  const auto sink = PosixDisk().create(name);
  std::vector<char> buffer(size_t{1} << 20);
  while (const size_t count = content.read(buffer)) {
    try {
      sink->write({buffer.data(), count});
    } catch (const Error& error) {
      throw Error(
          "{}: a Parquet file that is not a plain local file is copied first, which failed: {}\n  "
          "set TMPDIR to a folder with room for it",
          path_, in_one_line(error.what()));
    }
  }
  if (!(file_ = open_to_read(name)).is_open())
    throw Error("{}: its copy cannot be opened: {}", path_, describe_errno());
}

std::string ParquetFile::call(std::string_view function, std::string_view options) const {
  return fmt::format("{}('{}'{})", function, path_of(file_), options);
}

void ParquetFile::with_context(const std::function<void()>& work) const {
  try {
    work();
  } catch (const Error& error) {
    throw Error(
        "{}: the Parquet file cannot be read: {}\n  if it is damaged or incomplete, copy or write "
        "it again",
        path_, absl::StrReplaceAll(error.what(), {{path_of(file_), path_}}));
  }
}

void ParquetFile::read_schema() {
  std::array<char, 4> start{};
  if (::pread(file_.get(), start.data(), start.size(), 0) == 4 && start[3] == 'E')
    throw Error("{}: the Parquet file is encrypted\n  decrypt it with the program that wrote it",
                path_);
  with_context([&] {
    ArrowOwner<ArrowSchema> schema;
    describe_query("SELECT * FROM " + call("read_parquet", ", hive_partitioning = false"), schema);
    columns_ = columns_of(*schema);
    for (int64_t i = 0; i < schema->n_children; ++i)
      hides_row_numbers_ |= absl::AsciiStrToLower(schema->children[i]->name) == "file_row_number";
  });
}

std::vector<RowRange> ParquetFile::row_groups() const {
  std::vector<RowRange> groups;
  with_context([&] {
    DuckDbQuery query("SELECT row_group_num_rows::BIGINT FROM " + call("parquet_metadata") +
                      " WHERE column_id = 0 AND row_group_num_rows > 0");
    for (ArrowOwner<ArrowArray> batch; query.next(batch);) {
      const ArrowArray& sizes = *batch->children[0];
      for (const int64_t size :
           std::span(static_cast<const int64_t*>(sizes.buffers[1]) + sizes.offset,
                     static_cast<size_t>(sizes.length))) {
        const uint64_t begin = groups.empty() ? 0 : groups.back().end;
        groups.push_back({begin, begin + static_cast<uint64_t>(size)});
      }
    }
  });
  if (hides_row_numbers_ && !groups.empty()) return {{0, groups.back().end}};
  return groups;
}

ParquetRows::ParquetRows(ParquetFile file, std::optional<RowRange> range,
                         const ColumnChoice& choose)
    : file_(std::move(file)) {
  if (range) {
    range_ = *range;
  } else if (const std::vector<RowRange> groups = file_.row_groups(); !groups.empty()) {
    range_.end = groups.back().end;
  }
  pb::TableLayout all;
  for (const ArrowColumn& column : file_.columns()) all.add_names(column.name);
  const std::vector<Use> uses = choose(all);
  layout_.set_kind(pb::TableLayout::CELL_ROWS);
  std::vector<ArrowColumn> columns;
  for (size_t i = 0; const ArrowColumn& column : file_.columns()) {
    const Use use = uses[i++];
    if (!add_to_layout(column, use != Use::kSkipped, layout_)) continue;
    columns.push_back(column);
    if (use == Use::kQuantities && column.write_quantity)
      columns.back().write = column.write_quantity;
  }
  const ColumnIndex own(all, {});
  for (PartitionColumn& column : partition_columns_of(file_.path())) {
    if (own.place_of(column.name)) continue;
    layout_.add_names(column.name);
    partition_values_.push_back(std::move(column.value));
  }
  const std::string sql = query_for(columns, !range || file_.hides_row_numbers_);
  file_.with_context([&] { query_.emplace(sql).avoid_copies(columns); });
  rows_.emplace(std::move(columns));
}

std::string ParquetRows::query_for(std::vector<ArrowColumn>& columns, bool is_whole_file) const {
  // Columns are selected by position, so that no text from the file becomes part of a query.
  std::vector<int64_t> selected;
  for (ArrowColumn& column : columns) {
    if (selected.empty() || selected.back() != column.path[0] + 1)
      selected.push_back(column.path[0] + 1);
    column.path[0] = std::ssize(selected) - 1;
  }
  const std::string list =
      selected.empty() ? "true" : fmt::format("#{}", fmt::join(selected, ", #"));
  if (is_whole_file)
    return fmt::format("SELECT {} FROM {}", list,
                       file_.call("read_parquet", ", hive_partitioning = false"));
  return fmt::format(
      "SELECT {} FROM {} WHERE file_row_number >= {} AND file_row_number < {}", list,
      file_.call("read_parquet", ", hive_partitioning = false, file_row_number = true"),
      range_.begin, range_.end);
}

bool ParquetRows::next_batch() {
  bool has_batch = false;
  file_.with_context([&] {
    has_batch = query_ && query_->next(batch_);
    const uint64_t rows = range_.end - range_.begin;
    if (has_batch ? returned_ + static_cast<uint64_t>(batch_->length) > rows : returned_ != rows)
      throw Error("it does not have the {} rows that it announces from row {} on", rows,
                  range_.begin + 1);
  });
  has_batch ? rows_->use(*batch_) : query_.reset();
  return has_batch;
}

CellRowWriter* ParquetRows::next_of_batch() {
  try {
    return rows_->next();
  } catch (const Error& error) {
    throw Error("{}, soon after row {}: {}", file_.path(), range_.begin + returned_, error.what());
  }
}

std::optional<std::string_view> ParquetRows::next() {
  CellRowWriter* cells = next_of_batch();
  while (cells == nullptr) {
    if (!next_batch()) return std::nullopt;
    cells = next_of_batch();
  }
  for (const std::string& value : partition_values_) cells->add_text(value);
  ++returned_;
  const std::string_view row = cells->row();
  if (block_->size() + row.size() > block_->capacity()) {
    block_ = std::make_shared<std::string>();
    block_->reserve(std::max(kRowBlockBytes, row.size()));
  }
  block_->append(row);
  return std::string_view(*block_).substr(block_->size() - row.size());
}

double ParquetRows::fraction_done() const {
  const uint64_t rows = range_.end - range_.begin;
  return rows == 0 ? 1 : static_cast<double>(returned_) / static_cast<double>(rows);
}

}  // namespace troupe
