#pragma once

#include "runtime/data/batch_maker.hpp"
#include "runtime/data/split.hpp"
#include "runtime/data/task_reader.hpp"

namespace troupe {

/// Calls `visit(batch)` for all of `tasks`, in their own order and on this thread.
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

}  // namespace troupe
