#include "runtime/master/job/task_failures.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe {
namespace {

using Lapses = google::protobuf::RepeatedPtrField<pb::Lapse>;

bool is_listed(const Lapses& lapses, const pb::Task& task) {
  return std::any_of(lapses.begin(), lapses.end(), [&](const pb::Lapse& lapse) {
    return lapse.task().path() == task.path() && lapse.task().begin() == task.begin();
  });
}

void list_once(Lapses& lapses, const pb::Task& task, const pb::Stage& stage,
               const std::string& cause) {
  if (is_listed(lapses, task)) return;
  pb::Lapse& lapse = *lapses.Add();
  *lapse.mutable_task() = task;
  lapse.set_stage(stage_name(stage));
  lapse.set_cause(cause);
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
