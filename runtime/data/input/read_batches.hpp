#pragma once

#include "runtime/data/input/batch_maker.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/host/bash_shell.hpp"
#include "runtime/host/memory_disk.hpp"
#include "runtime/host/stream_watch.hpp"

namespace troupe {

/// When the records of a stream, such as a pipe, are made into a batch.
enum class Streams {
  /// When there are enough of them, as for a file.
  kInFullBatches,
  /// Also whenever the writer pauses, since it may be waiting for an answer.
  kAsTheyCome
};

/// Calls `visit(batch)` for every batch of `tasks`, without shuffling and on the calling thread.
template <class Visit>
void for_each_batch(const Host& host, const pb::Input& input, const Tasks& tasks, Labels labels,
                    BadRows bad_rows, Visit visit, Streams streams = Streams::kInFullBatches) {
  BatchMaker maker(host.disk, input, labels, bad_rows);
  const auto visit_window = [&](const Window& window) {
    for (uint32_t i = 0; i < window.batches(); ++i) visit(maker.make(window, i));
  };
  for (const pb::Task& task : tasks) {
    std::optional<StreamWatch> watch;
    std::optional<EarlyWindows> early;
    if (streams == Streams::kAsTheyCome && !task.remote()) {
      const auto info = host.disk.info(task.path());
      if (info && info->kind == FileInfo::Kind::kStream)
        early.emplace(EarlyWindows{watch.emplace(task.path()), visit_window});
    }
    TaskReader reader(host, input, task, labels, kInOrder, {}, early ? &*early : nullptr);
    while (const auto window = reader.next()) visit_window(*window);
  }
}

/// Calls `visit(batch)` for every batch of `text`, which holds records as a file would. It is meant
/// for predicting: labels are ignored, the pipe command is not run, and a bad row throws.
template <class Visit>
void for_each_batch_of(std::string text, pb::Input input, Visit visit) {
  MemoryDisk disk;
  BashShell unused;
  const SteadyClock clock;
  Tasks tasks;
  pb::Task& task = *tasks.Add();
  task.set_path("the text");
  task.set_file_bytes(text.size());
  disk.files[task.path()] = std::move(text);
  input.clear_pipe();
  for_each_batch({disk, unused, clock}, input, tasks, Labels::kIgnored, BadRows::kFail, visit);
}

}  // namespace troupe
