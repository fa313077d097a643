#include "runtime/master/job/running_job.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/host/stopwatch.hpp"
#include "runtime/job/stages/rate_schedule.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/master/job/task_failures.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/params/tables/applied_set.hpp"

namespace troupe {

RunningJob::RunningJob(pb::Plan plan, const Host& host)
    : plan_(std::move(plan)),
      clock_(host.clock),
      scanner_(scan_settings_of(job())),
      bad_rows_(host.disk, job().max_bad_rows(), job().output()),
      stage_(first_stage(plan_, scanner_.wants_more())),
      steps_(batches_together(job())),
      last_news_(clock_.now()) {
  summary_.set_passes(plan_.only_save().passes());
  summary_.set_records_trained(plan_.only_save().records_trained());
}

const pb::Task& RunningJob::input_of(TaskId task) const {
  return inputs_of(plan_, stage_)[static_cast<int>(number(task))];
}

double RunningJob::elapsed() const {
  return earlier_seconds_ + (first_read_ ? Seconds(clock_.now() - *first_read_).count() : 0);
}

void RunningJob::add_feeder(const pb::NodeInfo& node, const pb::Prepared& brought,
                            uint32_t closed_passes) {
  const int known = plan_.train_size();
  const size_t train = brought_.add(id_of(node), brought.train(), *plan_.mutable_train());
  const size_t test = brought_.add(id_of(node), brought.test(), *plan_.mutable_test());
  if (train + test == 0) return;
  spdlog::info("{} brings files: {} to train on and {} to test on", node_name(node), train, test);
  if (const uint32_t missed = std::max(summary_.passes(), closed_passes); train > 0 && missed > 0) {
    spdlog::warn("{} came late, so its files miss {} of {} passes\n  --workers N waits for N",
                 node_name(node), missed, job().passes());
    for (int i = known; i < plan_.train_size(); ++i)
      plan_.mutable_train(i)->set_first_pass(missed + 1);
  }
  if (!open_) return;
  queue_.grow(static_cast<size_t>(inputs_of(plan_, stage_).size()));
  pass_over_late_tasks();
}

void RunningJob::pass_over_late_tasks() {
  if (stage_.kind() != pb::Stage::TRAIN) return;
  queue_.pass_over([&](TaskId task) { return input_of(task).first_pass() > stage_.pass(); });
}

void RunningJob::fix_order() {
  if (std::exchange(ordered_, true)) return;
  WorkerFiles::sort(*plan_.mutable_train());
  WorkerFiles::sort(*plan_.mutable_test());
}

void RunningJob::lose_feeder(NodeId node) {
  brought_.forget(node);
  take_back(node);
}

void RunningJob::take_back(NodeId node) {
  if (!open_ || stage_.kind() == pb::Stage::SAVE) return;
  for (const TaskId task : queue_.take_back(node)) {
    if (queue_.of(task).losses < kMaxLosses) continue;
    throw Error(
        "{}: {} feeders in a row were lost while they had this file\n  see why they end: most "
        "often, they run out of memory",
        input_of(task).path(), kMaxLosses);
  }
}

void RunningJob::begin_stage() {
  if (!open_) open_stage();
  last_news_ = clock_.now();
  if (!first_read_) first_read_ = last_news_;
  meter_.start(last_news_);
  spdlog::debug("{} begins", stage_name(stage_));
}

void RunningJob::open_stage() {
  fix_order();
  double bytes = 0;
  for (const pb::Task& task : inputs_of(plan_, stage_)) {
    bytes += static_cast<double>(task.has_end() ? task.end() - task.begin() : task.file_bytes());
  }
  meter_ = Meter(bytes);
  metrics_ = Metrics(stage_.kind() == pb::Stage::EVALUATE ? Metrics::kFine : Metrics::kCoarse);
  const bool trains = stage_.kind() == pb::Stage::TRAIN;
  known_bad_rows_ = trains || (stage_.pass() > 1 && !plan_.valid().empty()) ? bad_rows_.count() : 0;
  const std::vector<TaskId> order = task_order(plan_, stage_);
  queue_ = TaskQueue(order, is_sync());
  rows_in_pass_ = 0;
  rows_before_.assign(trains ? order.size() : 0, 0);
  for (size_t i = 0; i < rows_before_.size(); ++i) {
    rows_before_[number(order[i])] =
        std::exchange(rows_in_pass_, rows_in_pass_ + input_of(order[i]).rows());
  }
  steps_ = SyncSteps(batches_together(job()));
  pass_over_late_tasks();
  if (stage_.kind() == pb::Stage::SAVE) {
    model_.clear_partitions();
    for (uint32_t i = 0; i < job().partitions(); ++i) model_.add_partitions();
  }
  open_ = true;
}

std::optional<pb::Lease> RunningJob::lease(NodeId node) {
  const auto may_read = [&](TaskId task) {
    if (stage_.kind() == pb::Stage::TRAIN && number(task) >= trainable_) return false;
    return stage_.kind() == pb::Stage::SAVE || brought_.may_read(node, input_of(task));
  };
  const auto task = open_ ? queue_.lease(node, may_read) : std::nullopt;
  if (!task) return std::nullopt;
  pb::Lease lease;
  *lease.mutable_stage() = stage_;
  lease.set_task(number(*task));
  if (stage_.kind() != pb::Stage::SAVE) {
    *lease.mutable_input() = input_of(*task);
    queue_.of(*task).reported.append_pairs(*lease.mutable_done());
    if (const uint32_t failures = queue_.of(*task).failures) lease.set_failures(failures);
    if (rows_in_pass_ > 0) {
      lease.set_rows_in_pass(rows_in_pass_);
      lease.set_rows_before(number(*task) < rows_before_.size() ? rows_before_[number(*task)]
                                                                : rows_in_pass_);
    }
    spdlog::debug("{}: task {} is {} from byte {}", stage_name(stage_), lease.task(),
                  lease.input().path(), lease.input().begin());
  }
  return lease;
}

void RunningJob::task_read(NodeId node, const pb::TaskRead& read) {
  const pb::Lease& lease = read.lease();
  const TaskId task{lease.task()};
  const auto holder = queue_.open().find(task);
  if (!is_current(lease.stage().number()) || holder == queue_.open().end() ||
      holder->second != node || lease.failures() != queue_.of(task).failures) {
    return;
  }
  last_news_ = clock_.now();
  if (read.has_failure()) {
    return queue_.fail_reading(task, read.batches(), judge_failure(job(), read, summary_));
  }
  if (!queue_.finish_reading(task, read.batches(), read.hash())) {
    throw Error("{}: it gave fewer records when it was read again", lease.input().path());
  }
  if (read.has_cache_hit()) {
    read.cache_hit() ? summary_.set_cache_hits(summary_.cache_hits() + 1)
                     : summary_.set_cache_misses(summary_.cache_misses() + 1);
  }
  if (is_sync()) count_whole_steps(task);
  if (stage_.kind() == pb::Stage::SCAN) {
    const bool trained = stage_.part() == pb::Stage::OWN;
    scanner_.add(read.scan(), trained);
    if (trained && has_schedule(job()))
      plan_.mutable_train(static_cast<int>(lease.task()))->set_rows(read.scan().rows());
    if (!scanner_.wants_more()) queue_.pass_over([](TaskId) { return true; });
  } else if (read.batches() == 0 && !job().input().pipe().empty()) {
    spdlog::warn("{}: the pipe command printed no records", lease.input().path());
  }
}

void RunningJob::count_whole_steps(TaskId task) {
  for (auto step = steps_.take(task, queue_.of(task)); !step.empty();
       step = steps_.take(task, queue_.of(task))) {
    last_whole_step_ = RunId{stage_.pass(), task, step[0].batch() / job().push_every()};
    for (const pb::Tally& tally : step) count(tally, task);
  }
}

void RunningJob::report(const pb::Report& report) {
  if (!is_current(report.stage())) return;
  last_news_ = clock_.now();
  meter_.add(report);
  const TaskId task{report.task()};
  for (const pb::Tally& tally : report.tallies())
    is_sync() ? steps_.add(task, tally) : count(tally, task);
  if (is_sync()) count_whole_steps(task);
  if (stage_.kind() != pb::Stage::TRAIN) return;
  if (history_.is_due(elapsed()) && metrics_.records() > 0) take_sample(false);
  for (const pb::Timing& timing : report.timings()) {
    add_timing(*summary_.mutable_timings(), timing.name(), timing.seconds());
  }
}

void RunningJob::count(const pb::Tally& tally, TaskId task) {
  if (!queue_.finish_batch(task, tally.batch())) return;
  ++counted_;
  metrics_.add(tally);
  label_order_.add(tally);
  if (tally.has_fetched()) {
    spdlog::info("{}, task {}, batch {}: {}", stage_name(stage_), number(task), tally.batch(),
                 tally.fetched());
  }
  for (const pb::BadRow& row : tally.bad_rows()) {
    // A later pass meets the same bad rows again. Only a pipe command can bring it more.
    if (known_bad_rows_ > 0) {
      --known_bad_rows_;
    } else {
      bad_rows_.add(row);
    }
  }
}

void RunningJob::partition_saved(const pb::SavedPartition& partition) {
  last_news_ = clock_.now();
  model_.mutable_partitions()->at(static_cast<int>(partition.partition())) = partition;
  std::ignore = queue_.finish_reading(TaskId{partition.partition()}, 0);
}

pb::ClosePass RunningJob::runs_of_pass() const {
  pb::ClosePass pass;
  pass.set_pass(stage_.pass());
  for (const TaskQueue::Progress& task : queue_.progress()) {
    const uint32_t runs = (task.batches.value_or(0) + job().push_every() - 1) / job().push_every();
    pass.add_runs(task.ending == TaskQueue::Ending::kSkipped ? kAnyRuns : runs);
    if (!job().input().pipe().empty()) pass.add_hashes(task.hash);
  }
  return pass;
}

void RunningJob::pass_closed(const std::vector<pb::PassClosed>& replies) {
  std::set<uint32_t> changed;
  for (const pb::PassClosed& reply : replies)
    changed.insert(reply.changed().begin(), reply.changed().end());
  for (const uint32_t task : changed) note_changed(input_of(TaskId{task}), stage_, summary_);
}

bool RunningJob::advance() {
  if (has_failed()) {
    *summary_.mutable_failure() +=
        fmt::format("\n  the trained model is not lost: it is in {}", stage_.folder());
    return false;
  }
  const auto next = next_stage(plan_, stage_, summary_.best_pass());
  if (next) {
    stage_ = *next;
    metrics_ = Metrics(Metrics::kCoarse);
  } else {
    bad_rows_.summarise();
  }
  return next.has_value();
}

bool RunningJob::fail(const std::string& message) {
  open_ = false;
  if (has_failed()) return false;
  summary_.set_failure(message);
  const bool trained = stage_.kind() == pb::Stage::EVALUATE && summary_.passes() > 0;
  if (!trained || job().output().empty()) return false;
  stage_ = rescue_stage(plan_, stage_);
  return true;
}

}  // namespace troupe
