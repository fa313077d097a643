#include "runtime/data/input/split.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <set>

#include "runtime/base/error.hpp"
#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/formats/table_layout.hpp"
#include "runtime/data/input/files.hpp"
#include "runtime/data/input/parquet_tasks.hpp"
#include "runtime/data/input/remote_files.hpp"
#include "runtime/data/input/split_file.hpp"
#include "runtime/data/input/task_reader.hpp"

namespace troupe {
namespace {

constexpr uint64_t kMaxTasks = 10'000'000;

pb::Task whole(const DataFile& file) {
  pb::Task task;
  task.set_path(file.path);
  task.set_file_bytes(file.info.bytes);
  return task;
}

void add_task(const pb::Task& task, Tasks& tasks) {
  if (std::cmp_equal(tasks.size(), kMaxTasks)) {
    throw Error("the input makes more than {} tasks\n  raise task_bytes or task_chunks", kMaxTasks);
  }
  *tasks.Add() = task;
}

}  // namespace

void split_file(const Host& host, const pb::Input& input, TaskSize limit, pb::Task file,
                Tasks& tasks) {
  Disk& disk = host.disk;
  // The output of a pipe command or a read command is unknown until it runs, so such a file is
  // neither inspected nor cut.
  const bool opaque = !input.pipe().empty() || file.remote();
  const auto first = opaque ? std::nullopt : first_records(host, input, file);
  if (opaque ? file.has_file_bytes() && file.file_bytes() == 0 : !first) {
    return spdlog::warn("{}: the file is empty, and is skipped", file.path());
  }
  if (!first) return add_task(file, tasks);
  const std::string start = disk.open(file.path(), 0)->read_up_to(kRecordIoMagic.size());
  if (is_local_parquet(disk, input, file)) {
    for (const pb::Task& task : parquet_tasks(disk, file)) add_task(task, tasks);
    return;
  }
  const auto layout = unpack_layout(first->header);
  const bool is_json = !first->recordio && layout && layout->kind() == pb::TableLayout::JSON_LINES;
  const bool has_header = !first->header.empty() && !is_json;
  if (start == kRecordIoMagic && !has_header) {
    return split_chunks(disk, file, limit.chunks, limit.bytes, tasks);
  }
  if (has_header || file.file_bytes() <= limit.bytes ||
      !can_be_read_from_middle(*disk.open(file.path(), 0))) {
    return add_task(file, tasks);
  }
  const uint64_t count = (file.file_bytes() - 1) / limit.bytes + 1;
  const uint64_t size = (file.file_bytes() + count - 1) / count;
  for (uint64_t piece = 0; piece < count; ++piece) {
    file.set_begin(std::min(piece * size, file.file_bytes()));
    file.set_end(std::min((piece + 1) * size, file.file_bytes()));
    add_task(file, tasks);
  }
}

Tasks whole_files(Disk& disk, const Paths& paths, Listing listing) {
  const bool warns = listing == Listing::kWithWarnings;
  Tasks tasks;
  std::set<std::string> seen;
  const auto holds_data = [&](const std::string& path) {
    return is_data(path) && !belongs_to_model(disk, path);
  };
  const bool any_data = std::ranges::any_of(paths, holds_data);
  for (const std::string& path : paths) {
    // The shell expands a glob such as day/* itself, so `paths` can include files that are not
    // data.
    if (any_data && !holds_data(path) && disk.info(path)) {
      if (warns)
        spdlog::warn("{}: the file is skipped, because {}", path,
                     is_data(path) ? "it belongs to a saved model"
                                   : "its name suggests that it is not data");
      continue;
    }
    for (const DataFile& file : find_data_files(disk, path)) {
      if (warns && !seen.insert(file.path).second)
        spdlog::warn("{}: the file is listed more than once, and is read each time", file.path);
      *tasks.Add() = whole(file);
    }
  }
  return tasks;
}

Tasks whole_files(const Host& host, const pb::Input& input, const Paths& paths, Listing listing) {
  if (!input.has_storage()) return whole_files(host.disk, paths, listing);
  Tasks tasks;
  for (const std::string& path : paths) {
    tasks.MergeFrom(host.disk.info(path) ? whole_files(host.disk, Paths(&path, &path + 1), listing)
                                         : list_remote(host, input, path));
  }
  return tasks;
}

void split_chunks(Disk& disk, pb::Task file, uint32_t chunks, uint64_t bytes, Tasks& tasks) {
  const RecordIoIndex index(disk, file.path());
  for (size_t first = 0, end = 1; first < index.chunks(); first = end++) {
    while (end < index.chunks() &&
           (chunks > 0 ? end - first < chunks
                       : index[end + 1].offset - index[first].offset <= bytes)) {
      ++end;
    }
    file.set_begin(index[first].offset);
    file.set_end(index[end].offset);
    file.set_first_record(index[first].first_record);
    add_task(file, tasks);
  }
}

Tasks split_into_tasks(const Host& host, const pb::Input& input, const Paths& paths,
                       TaskSize limit) {
  Tasks tasks;
  for (const pb::Task& file : whole_files(host, input, paths)) {
    if (const auto info = host.disk.info(file.path());
        info && info->kind == FileInfo::Kind::kStream) {
      throw Error(
          "{}: a cluster's nodes cannot read a stream\n  write it to a file that all the nodes can "
          "read",
          file.path());
    }
    split_file(host, input, limit, file, tasks);
  }
  if (tasks.empty()) throw Error("{}: no records, only empty files", fmt::join(paths, ", "));
  return tasks;
}

}  // namespace troupe
