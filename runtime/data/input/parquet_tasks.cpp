#include "runtime/data/input/parquet_tasks.hpp"

#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/crosses.hpp"
#include "runtime/data/formats/table_layout.hpp"

namespace troupe {
namespace {

/// Each task reads the list of all the file's row groups. Without this limit, that work would grow
/// with the square of their number.
constexpr size_t kMaxTasksOfParquetFile = 256;
/// A task takes longer to open than this many rows take to read.
constexpr size_t kFewestRowsOfParquetTask = 1000;

using ColumnUse = ParquetRows::Use;

/// Gives the columns of `all` that are called `names` this use.
void set_uses(const ColumnIndex& all, const std::vector<std::string>& names, ColumnUse use,
              std::vector<ColumnUse>& uses) {
  for (const std::string& name : names) {
    if (const auto place = all.place_of(name)) uses[*place] = use;
  }
}

std::vector<ColumnUse> uses_for_sample(const pb::Input& input, const pb::TableLayout& all) {
  std::vector<ColumnUse> uses(static_cast<size_t>(all.names_size()), ColumnUse::kText);
  const ColumnIndex index(all, {});
  set_uses(index, names_matching(input.ignore(), {all.names().begin(), all.names().end()}),
           ColumnUse::kSkipped, uses);
  set_uses(index, {input.label(), input.weight()}, ColumnUse::kText, uses);
  return uses;
}

std::vector<ColumnUse> uses_for_job(const pb::Input& input, Labels labels,
                                    const pb::TableLayout& all) {
  std::vector<ColumnUse> uses(static_cast<size_t>(all.names_size()), ColumnUse::kSkipped);
  const WantedColumns wanted(input, labels);
  const ColumnIndex index(all, wanted.all);
  set_uses(index, wanted.all, ColumnUse::kText, uses);
  for (const pb::Column& column : input.columns()) {
    if (column.kind() != pb::Column::NUMERIC) continue;
    const auto place = index.place_of(column.name());
    if (place && uses[*place] == ColumnUse::kText) uses[*place] = ColumnUse::kQuantities;
  }
  set_uses(index, {input.keep().begin(), input.keep().end()}, ColumnUse::kText, uses);
  // A double cannot hold every whole number, so those that stand for names are read as text.
  for (const std::string& cross : input.cross())
    set_uses(index, parts_of_cross(cross), ColumnUse::kText, uses);
  if (labels == Labels::kRequired)
    set_uses(index, {input.label(), input.weight(), input.group()}, ColumnUse::kText, uses);
  return uses;
}

}  // namespace

bool is_local_parquet(Disk& disk, const pb::Input& input, const pb::Task& file) {
  if (!input.pipe().empty() || file.remote()) return false;
  const auto info = disk.info(file.path());
  return info && info->kind == FileInfo::Kind::kFile &&
         is_parquet(disk.open(file.path(), 0)->read_up_to(kParquetStartBytes));
}

Tasks parquet_tasks(Disk& disk, const pb::Task& file) {
  const std::vector<RowRange> groups = ParquetFile(disk, file.path()).row_groups();
  if (groups.empty()) return {};
  const size_t count = std::clamp<size_t>(groups.back().end / kFewestRowsOfParquetTask, 1,
                                          std::min(groups.size(), kMaxTasksOfParquetFile));
  Tasks tasks;
  uint64_t end = 0;
  for (size_t i = 0; i < count; ++i) {
    pb::Task& task = *tasks.Add() = file;
    task.set_first_record(groups[i * groups.size() / count].begin);
    task.set_end_record(groups[(i + 1) * groups.size() / count - 1].end);
    // A task is known by its file and its `begin`, so no two may have the same.
    const double share =
        static_cast<double>(task.end_record()) / static_cast<double>(groups.back().end);
    task.set_begin(end);
    end = std::max(end + 1, static_cast<uint64_t>(share * static_cast<double>(file.file_bytes())));
    task.set_end(end);
  }
  return tasks;
}

ParquetRows::ColumnChoice columns_to_read(const pb::Input& input, Labels labels) {
  return [&input, labels](const pb::TableLayout& all) {
    return input.columns().empty() ? uses_for_sample(input, all) : uses_for_job(input, labels, all);
  };
}

}  // namespace troupe
