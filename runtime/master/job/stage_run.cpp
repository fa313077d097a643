#include "runtime/master/job/stage_run.hpp"

#include <spdlog/spdlog.h>

#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/proto_arrays.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/job/stages/stream_stages.hpp"
#include "runtime/master/job/task_failures.hpp"
#include "runtime/params/tables/applied_set.hpp"

namespace troupe {

StageRun::StageRun(pb::Stage stage, JobInputs& inputs, JobResults& results,
                   const SpeedMeter& earlier)
    : stage_(std::move(stage)),
      inputs_(inputs),
      results_(results),
      metrics_(Metrics::of(stage_)),
      meter_(earlier) {}

void StageRun::begin(Time now) {
  if (!open_) open();
  meter_.start(now);
  spdlog::debug("{} begins", stage_name(stage_));
}

void StageRun::open() {
  inputs_.fix_order();
  const pb::Plan& plan = inputs_.plan();
  input_bytes_ = bytes_of(inputs_of(plan, stage_));
  meter_ = SpeedMeter(input_bytes_);
  const uint32_t first_reading = !trains() && validates_starting_model(plan) ? 0 : 1;
  if (const StreamAccount* stream = results_.stream()) {
    // A stream reads only its validation files more than once.
    if (!trains() && stream->has_judged()) known_bad_rows_ = UINT64_MAX;
  } else if (stage_.pass() > first_reading && (trains() || !plan.valid().empty())) {
    known_bad_rows_ = results_.bad_rows().count();
  }
  const std::vector<TaskId> order = task_order(plan, stage_);
  queue_ = TaskQueue(order, is_sync());
  if (trains() && !order.empty() && !job().has_stream()) last_task_ = order.back();
  rows_before_.assign(trains() ? order.size() : 0, 0);
  for (size_t i = 0; i < rows_before_.size(); ++i) {
    rows_before_[number(order[i])] =
        std::exchange(rows_in_pass_, rows_in_pass_ + input_of(order[i]).rows());
  }
  pass_over_late_tasks();
  if (stage_.kind() == pb::Stage::SAVE) results_.begin_model();
  open_ = true;
}

void StageRun::add_new_tasks() {
  if (!open_) return;
  queue_.grow(static_cast<size_t>(inputs_of(inputs_.plan(), stage_).size()));
  pass_over_late_tasks();
}

void StageRun::pass_over_late_tasks() {
  if (!trains()) return;
  queue_.pass_over([&](TaskId task) { return input_of(task).first_pass() > stage_.pass(); });
}

std::optional<pb::Lease> StageRun::lease(NodeId node) {
  const auto may_lease = [&](TaskId task) { return inputs_.may_lease(node, stage_, task); };
  const auto task = open_ ? queue_.lease(node, may_lease) : std::nullopt;
  if (!task) return std::nullopt;
  pb::Lease lease;
  *lease.mutable_stage() = stage_;
  lease.set_task(number(*task));
  if (stage_.kind() == pb::Stage::SAVE) return lease;
  *lease.mutable_input() = input_of(*task);
  queue_.of(*task).reported.append_pairs(*lease.mutable_done());
  if (const uint32_t failures = queue_.of(*task).failures) lease.set_failures(failures);
  if (task == last_task_) lease.set_ends_pass(true);
  if (job().has_stream() && inputs_.wants_names()) lease.set_wants_names(true);
  if (rows_in_pass_ > 0) {
    lease.set_rows_in_pass(rows_in_pass_);
    lease.set_rows_before(number(*task) < rows_before_.size() ? rows_before_[number(*task)]
                                                              : rows_in_pass_);
  }
  spdlog::debug("{}: task {} is {} from byte {}", stage_name(stage_), lease.task(),
                lease.input().path(), lease.input().begin());
  return lease;
}

void StageRun::take_back(NodeId node) {
  if (!open_ || stage_.kind() == pb::Stage::SAVE) return;
  for (const TaskId task : queue_.take_back(node)) {
    if (queue_.of(task).losses < kMaxLosses) continue;
    throw Error(
        "{}: {} feeders in a row were lost while they had this file\n  see why they end: most "
        "often, they run out of memory",
        input_of(task).path(), kMaxLosses);
  }
}

bool StageRun::expects(NodeId node, const pb::TaskRead& read) const {
  const pb::Lease& lease = read.lease();
  const TaskId task{lease.task()};
  return is_current(lease.stage().number()) && queue_.is_held_by(task, node) &&
         lease.failures() == queue_.of(task).failures;
}

bool StageRun::expects(NodeId node, const pb::Finished& finished) const {
  const auto is_new = [&](const pb::Finished::Batches& batches) {
    const TaskId task{batches.task()};
    return queue_.is_held_by(task, node) && batches.done_size() >= 2 &&
           !queue_.of(task).reported.contains(batches.done(0));
  };
  return is_current(finished.report().stage()) && std::ranges::all_of(finished.tasks(), is_new);
}

void StageRun::task_read(const pb::TaskRead& read) {
  const pb::Lease& lease = read.lease();
  const TaskId task{lease.task()};
  if (read.has_failure())
    return queue_.fail_reading(task, read.batches(), results_.judge_failed_read(read));
  if (!queue_.finish_reading(task, read.batches(), read.hash())) {
    throw Error("{}: it gave fewer records when it was read again", lease.input().path());
  }
  if (results_.stream() != nullptr && trains()) results_.stream()->note_read_task();
  if (read.has_cache_hit()) results_.note_cache_read(read.cache_hit());
  if (trains() && read.has_scan()) inputs_.add_names(read.scan().dictionary().names());
  if (stage_.kind() == pb::Stage::SCAN) {
    inputs_.add_scan(stage_, task, read.scan());
    if (!inputs_.wants_scan()) queue_.pass_over([](TaskId) { return true; });
  } else if (read.batches() == 0 && !job().input().pipe().empty()) {
    spdlog::warn("{}: the pipe command printed no records", lease.input().path());
  }
}

void StageRun::report(const pb::Finished& finished) {
  for (const pb::Finished::Batches& batches : finished.tasks()) {
    const TaskId task{batches.task()};
    queue_.finish_batches(task, view(batches.done()));
    const uint32_t last = *batches.done().rbegin() - 1;
    if (is_sync()) results_.note_whole_step({stage_.pass(), task, last / job().push_every()});
  }
  meter_.add(finished.report());
  metrics_.merge(finished.sums());
  results_.add_batches(finished);
  StreamAccount* stream = results_.stream();
  if (trains()) {
    if (stream != nullptr) stream->add_scores(stage_, finished.sums());
    results_.note_staleness(finished.staleness());
    results_.note_training(stage_, metrics_, finished.report());
  }
  for (const pb::Finished::Fetched& fetched : finished.fetched()) {
    spdlog::info("{}, task {}, batch {}: {}", stage_name(stage_), fetched.task(), fetched.batch(),
                 fetched.text());
  }
  for (const pb::BadRow& row : finished.bad_rows()) add_bad_row(row);
  if (stream != nullptr && known_bad_rows_ == 0)
    stream->judge_bad_rows(finished, results_.bad_rows().path(), results_.bad_rows().count());
}

void StageRun::add_bad_row(const pb::BadRow& row) {
  // A later pass meets the same bad rows again, so those are not counted twice. It can meet new
  // ones only if the input comes through a pipe command.
  if (known_bad_rows_ > 0) {
    --known_bad_rows_;
  } else {
    results_.add_bad_row(row);
  }
}

void StageRun::partition_saved(const pb::SavedPartition& partition) {
  results_.add_partition(partition);
  std::ignore = queue_.finish_reading(TaskId{partition.partition()}, 0);
}

void StageRun::end(Time now) {
  open_ = false;
  // All the rows of a stream's round may be bad, or its tasks skipped.
  const bool needs_records = trains() ? !job().has_stream() : stage_.kind() == pb::Stage::EVALUATE;
  if (needs_records && metrics_.records() == 0) {
    throw Error("{}: the input has no usable records", stage_name(stage_));
  }
  if (const auto advice = advice_on_pairs(metrics_.scores().words(), metrics_.examples());
      advice && (stage_.pass() <= 1 || !trains())) {
    spdlog::warn("{}: {}", stage_name(stage_), *advice);
  }
  if (stage_.kind() == pb::Stage::SCAN) inputs_.end_scan(stage_);
  results_.end_stage(stage_, metrics_, meter_.records_per_second(now, metrics_.records()));
  if (job().profile()) results_.add_stage_time(stage_, meter_.elapsed(now));
}

pb::ClosePass StageRun::runs_of_pass() const {
  pb::ClosePass pass;
  pass.set_pass(stage_.pass());
  for (const TaskQueue::Progress& task : queue_.progress()) {
    const uint32_t runs = (task.batches.value_or(0) + job().push_every() - 1) / job().push_every();
    pass.add_runs(task.ending == TaskQueue::Ending::kSkipped ? kAnyRuns : runs);
    if (!job().input().pipe().empty()) pass.add_hashes(task.hash);
  }
  return pass;
}

std::vector<uint32_t> StageRun::skipped_tasks() const {
  std::vector<uint32_t> skipped;
  for (uint32_t task = 0; task < queue_.progress().size(); ++task) {
    if (queue_.of(TaskId{task}).ending == TaskQueue::Ending::kSkipped) skipped.push_back(task);
  }
  return skipped;
}

void StageRun::pass_closed(const std::vector<pb::PassClosed>& replies) {
  std::set<uint32_t> changed;
  for (const pb::PassClosed& reply : replies)
    changed.insert(reply.changed().begin(), reply.changed().end());
  for (const uint32_t task : changed) results_.note_changed_task(input_of(TaskId{task}), stage_);
}

std::string StageRun::waiting_for(bool stalled) const {
  if (!open_ || inputs_of(inputs_.plan(), stage_).empty() || queue_.is_finished()) return "";
  const bool leased = !queue_.open().empty();
  const TaskId task = leased ? queue_.open().begin()->first : queue_.free().front();
  const pb::Task& input = input_of(task);
  if (!inputs_.has_reader(input)) return ", waiting for a worker that brings " + input.path();
  if (!stalled) return "";
  return fmt::format(", waiting for task {} ({}{})", number(task), input.path(),
                     job().input().pipe().empty() ? "" : ", through the pipe command");
}

pb::Status StageRun::status(Time now, bool stalled) const {
  pb::Status status;
  *status.mutable_stage() = stage_;
  status.set_passes(job().passes());
  status.set_doing((job().has_stream() ? stream_stage_name(stage_) : stage_name(stage_)) +
                   waiting_for(stalled));
  const bool in_pass = trains() && results_.passes() < stage_.pass();
  status.set_records_trained(results_.records_trained() + (in_pass ? metrics_.records() : 0));
  if (inputs_.mode() != Mode::kSync) status.set_staleness(mean_of(results_.staleness()));
  if (metrics_.records() > 0) *status.mutable_scores() = metrics_.scores();
  meter_.describe(now, metrics_.records(), status);
  return status;
}

void StageRun::save(pb::Progress& saved) const {
  *saved.mutable_stage() = stage_;
  if (!open_ || stage_.kind() == pb::Stage::SAVE) return;
  queue_.save(saved);
  *saved.mutable_metrics() = metrics_.save();
  saved.set_known_bad_rows(known_bad_rows_);
  saved.set_bytes(meter_.bytes());
}

void StageRun::resume(const pb::Progress& saved) {
  if (!saved.has_metrics()) return;
  open();
  queue_.restore(saved);
  metrics_.merge(saved.metrics());
  known_bad_rows_ = saved.known_bad_rows();
  meter_.resume(saved.bytes(), metrics_.records());
}

}  // namespace troupe
