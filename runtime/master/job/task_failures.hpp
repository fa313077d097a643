#pragma once

// What a job does about a task that cannot be read, or that gives other records when read again.

#include "runtime/master/job/task_queue.hpp"

namespace troupe {

/// A task whose feeder is lost this often, with no batch reported between, fails the job.
inline constexpr uint32_t kMaxLosses = 25;

/// Decides what becomes of a task whose reading has failed. A skipped task is noted in the summary.
/// Throws if the job must fail.
TaskQueue::Ending judge_failure(const pb::Job& job, const pb::TaskRead& read, pb::Summary& summary);

/// Warns, and notes in the summary, that a pipe command printed other records on a second run.
void note_changed(const pb::Task& task, const pb::Stage& stage, pb::Summary& summary);

}  // namespace troupe
