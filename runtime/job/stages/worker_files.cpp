#include "runtime/job/stages/worker_files.hpp"

#include <algorithm>

#include "runtime/base/hash.hpp"

namespace troupe {
namespace {

uint64_t fingerprint(Disk& disk, const pb::Task& file) {
  constexpr uint64_t kEndBytes = 65536;
  std::string end(std::min(kEndBytes, file.file_bytes()), '\0');
  uint64_t hash = stable_hash(file.path(), file.file_bytes());
  for (const uint64_t offset : {uint64_t{0}, file.file_bytes() - end.size()}) {
    disk.open(file.path(), offset)->fill(end);
    hash = stable_hash(end, hash);
  }
  return hash;
}

Tasks own_tasks(const Host& host, const pb::Job& job, const Paths& paths) {
  if (paths.empty()) return {};
  pb::Input local = job.input();
  local.clear_storage();
  Tasks tasks = split_into_tasks(host, local, paths, TaskSize::of(job));
  for (uint64_t file = 0; pb::Task & task : tasks) {
    if (task.begin() == 0) file = fingerprint(host.disk, task);
    task.set_fingerprint(file);
  }
  return tasks;
}

}  // namespace

pb::Prepared bring_files(const Host& host, const pb::Job& job, const Paths& train,
                         const Paths& test) {
  pb::Prepared prepared;
  *prepared.mutable_train() = own_tasks(host, job, train);
  *prepared.mutable_test() = own_tasks(host, job, test);
  return prepared;
}

size_t WorkerFiles::add(NodeId node, const Tasks& brought, Tasks& tasks) {
  if (brought.empty()) return 0;
  std::set<uint64_t> known;
  std::set<std::pair<std::string, uint64_t>> named_by_the_job;
  for (const pb::Task& task : tasks) {
    if (task.has_fingerprint()) {
      known.insert(task.fingerprint());
    } else {
      named_by_the_job.emplace(task.path(), task.file_bytes());
    }
  }
  size_t files = 0;
  for (const pb::Task& task : brought) {
    held_[node].insert(task.fingerprint());
    if (known.contains(task.fingerprint())) continue;
    if (named_by_the_job.contains({task.path(), task.file_bytes()})) continue;
    *tasks.Add() = task;
    files += task.begin() == 0 ? 1 : 0;
  }
  return files;
}

bool WorkerFiles::may_read(NodeId node, const pb::Task& task) const {
  return !task.has_fingerprint() ||
         (held_.contains(node) && held_.at(node).contains(task.fingerprint()));
}

bool WorkerFiles::has_reader(const pb::Task& task) const {
  return !task.has_fingerprint() || std::ranges::any_of(held_, [&](const auto& held) {
    return held.second.contains(task.fingerprint());
  });
}

void WorkerFiles::sort(Tasks& tasks) {
  const auto first = std::find_if(tasks.pointer_begin(), tasks.pointer_end(),
                                  [](const pb::Task* task) { return task->has_fingerprint(); });
  std::stable_sort(first, tasks.pointer_end(), [](const pb::Task* a, const pb::Task* b) {
    return a->path() != b->path() ? a->path() < b->path() : a->fingerprint() < b->fingerprint();
  });
}

}  // namespace troupe
