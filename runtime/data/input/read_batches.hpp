#pragma once

#include "runtime/data/input/batch_maker.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/host/bash_shell.hpp"
#include "runtime/host/memory_disk.hpp"

namespace troupe {

/// Calls `visit(batch)` for every batch of `tasks`, without shuffling and on the calling thread.
template <class Visit>
void for_each_batch(const Host& host, const pb::Input& input, const Tasks& tasks, Labels labels,
                    BadRows bad_rows, Visit visit) {
  BatchMaker maker(host.disk, input, labels, bad_rows);
  for (const pb::Task& task : tasks) {
    TaskReader reader(host, input, task, labels, kInOrder);
    while (const auto window = reader.next()) {
      for (uint32_t i = 0; i < window->batches(); ++i) visit(maker.make(*window, i));
    }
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
