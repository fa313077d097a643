#include "runtime/data/input/parquet_tasks.hpp"

#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/table_layout.hpp"

namespace troupe {
namespace {

/// Each task reads the list of all the file's row groups. Without this limit, that work would grow
/// with the square of their number.
constexpr size_t kMaxTasksOfParquetFile = 256;

}  // namespace

bool is_local_parquet(Disk& disk, const pb::Input& input, const pb::Task& file) {
  if (!input.pipe().empty() || file.remote()) return false;
  const auto info = disk.info(file.path());
  return info && info->kind == FileInfo::Kind::kFile &&
         is_parquet(disk.open(file.path(), 0)->read_up_to(kParquetStartBytes));
}

Tasks parquet_tasks(Disk& disk, const pb::Task& file) {
  const std::vector<RowRange> groups = ParquetFile(disk, file.path()).row_groups();
  const size_t count = std::min(groups.size(), kMaxTasksOfParquetFile);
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
    const std::vector<std::string> names(all.names().begin(), all.names().end());
    const bool is_sample = input.columns().empty();
    std::vector<std::string> listed =
        is_sample ? names_matching(input.ignore(), names) : WantedColumns(input, labels).all;
    if (is_sample)
      std::erase_if(listed, [&](const std::string& name) {
        return name == input.label() || name == input.weight();
      });
    const ColumnIndex index(all, listed);
    std::vector<bool> chosen(names.size(), is_sample);
    for (const std::string& name : listed) {
      if (const auto place = index.place_of(name)) chosen[*place] = !is_sample;
    }
    return chosen;
  };
}

}  // namespace troupe
