#include "runtime/master/job/task_failures.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe {
namespace {

using TaskFailures = google::protobuf::RepeatedPtrField<pb::TaskFailure>;

bool is_listed(const TaskFailures& failures, const pb::Task& task) {
  return std::any_of(failures.begin(), failures.end(), [&](const pb::TaskFailure& failure) {
    return failure.task().path() == task.path() && failure.task().begin() == task.begin();
  });
}

void list_once(TaskFailures& failures, const pb::Task& task, const pb::Stage& stage,
               const std::string& cause) {
  if (is_listed(failures, task)) return;
  pb::TaskFailure& failure = *failures.Add();
  *failure.mutable_task() = task;
  failure.set_stage(stage_name(stage));
  failure.set_cause(cause);
}

}  // namespace

TaskQueue::Ending judge_failure(const pb::Job& job, const pb::TaskRead& read,
                                pb::Summary& summary) {
  const pb::Lease& lease = read.lease();
  const uint32_t attempts = lease.failures() + 1;
  if (attempts < job.task_attempts()) {
    spdlog::warn("attempt {} of {} failed: {}", attempts, job.task_attempts(),
                 in_one_line(read.failure()));
    return TaskQueue::Ending::kTryAgain;
  }
  if (!is_listed(summary.skipped(), lease.input()) &&
      std::cmp_greater_equal(summary.skipped_size(), job.max_failed_tasks())) {
    throw Error("{}\n  attempts: {}; to go on without what cannot be read, {} --max-failed-tasks",
                read.failure(), attempts, job.max_failed_tasks() > 0 ? "raise" : "pass");
  }
  spdlog::warn("{} goes on without {}{}: {}", stage_name(lease.stage()),
               read.batches() > 0 ? "the rest of " : "", lease.input().path(), read.failure());
  list_once(*summary.mutable_skipped(), lease.input(), lease.stage(), read.failure());
  return TaskQueue::Ending::kSkipped;
}

void note_changed(const pb::Task& task, const pb::Stage& stage, pb::Summary& summary) {
  const std::string cause = "the pipe command printed other records when it was run again";
  spdlog::warn("{}: {}, so in {} some may be trained twice and some not at all", task.path(), cause,
               stage_name(stage));
  list_once(*summary.mutable_changed(), task, stage, cause);
}

}  // namespace troupe
