#include "runtime/data/split.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <array>
#include <set>

#include "runtime/data/decompress.hpp"
#include "runtime/data/files.hpp"
#include "runtime/data/task_reader.hpp"
#include "runtime/error.hpp"

namespace troupe {
namespace {

constexpr uint64_t kMaxTasks = 10'000'000;

pb::Task whole(const DataFile& file) {
  pb::Task task;
  task.set_path(file.path);
  task.set_file_bytes(file.info.bytes);
  return task;
}

/// What a pipe command will make of a file is not known before it runs.
bool is_empty(const Host& host, const pb::Input& input, const pb::Task& file) {
  if (!input.pipe().empty()) return file.file_bytes() == 0;
  return !first_record(host, input, file);
}

uint64_t pieces(Disk& disk, const pb::Job& job, const pb::Task& file) {
  if (!job.input().pipe().empty() || file.file_bytes() <= job.task_bytes()) return 1;
  std::array<char, 4> start{};
  disk.open(file.path(), 0)->fill(start);
  if (is_compressed({start.data(), start.size()})) return 1;
  return (file.file_bytes() - 1) / job.task_bytes() + 1;
}

}  // namespace

Tasks whole_files(Disk& disk, const Paths& paths) {
  Tasks tasks;
  std::set<std::string> seen;
  const bool any_data = std::ranges::any_of(paths, is_data);
  for (const std::string& path : paths) {
    // The shell expands day/* before we see it.
    if (any_data && !is_data(path) && disk.info(path)) {
      spdlog::warn("{}: by its name this is not data, and it is skipped", path);
      continue;
    }
    for (const DataFile& file : find_data_files(disk, path)) {
      if (!seen.insert(file.path).second)
        spdlog::warn("{}: listed again, so read again", file.path);
      *tasks.Add() = whole(file);
    }
  }
  return tasks;
}

Tasks split_into_tasks(const Host& host, const pb::Job& job, const Paths& paths) {
  Tasks tasks;
  for (const pb::Task& file : whole_files(host.disk, paths)) {
    if (const auto info = host.disk.info(file.path());
        info && info->kind == FileInfo::Kind::kStream) {
      throw Error(
          "{}: only predict reads streams\n  write it to a file first, or "
          "convert a file as it is read with --pipe",
          file.path());
    }
    if (is_empty(host, job.input(), file)) {
      spdlog::warn("{}: the file is empty, and is skipped", file.path());
      continue;
    }
    const uint64_t count = pieces(host.disk, job, file);
    if (static_cast<uint64_t>(tasks.size()) + count > kMaxTasks) {
      throw Error("the input makes more than {} tasks\n  raise task_bytes with --set", kMaxTasks);
    }
    const uint64_t size = (file.file_bytes() + count - 1) / count;
    for (uint64_t piece = 0; piece < count; ++piece) {
      pb::Task& task = *tasks.Add() = file;
      if (count == 1) break;
      task.set_begin(std::min(piece * size, file.file_bytes()));
      task.set_end(std::min((piece + 1) * size, file.file_bytes()));
    }
  }
  if (tasks.empty()) throw Error("{}: no records, only empty files", fmt::join(paths, ", "));
  return tasks;
}

}  // namespace troupe
