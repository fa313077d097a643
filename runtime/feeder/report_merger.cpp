#include "runtime/feeder/report_merger.hpp"

#include "runtime/base/mode.hpp"
#include "runtime/base/proto_arrays.hpp"
#include "runtime/host/stopwatch.hpp"
#include "runtime/job/stages/advice.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/metrics/staleness.hpp"

namespace troupe {
namespace {

/// A new feeder holds a report back for at most this share of the time that it has worked, or for
/// kShortestHold. So a short job shows its progress, and a job gains ground between quick faults.
constexpr double kHeldShare = 0.25;
constexpr Seconds kShortestHold{0.002};

}  // namespace

ReportMerger::ReportMerger(const pb::Job& job)
    : batches_in_step_(parse_mode(job.mode()) == Mode::kSync ? batches_together(job) : 0) {}

void ReportMerger::begin(const pb::Lease& lease) {
  if (!stage_ || stage_->number() != lease.stage().number()) {
    stage_ = lease.stage();
    tasks_.clear();
    metrics_ = Metrics::of(lease.stage());
    unsent_ = {};
    unsent_since_.reset();
  }
  tasks_.insert_or_assign(lease.task(), OpenTask{IntervalSet(view(lease.done()))});
  pace_ = lease.pace();
}

void ReportMerger::end(const pb::TaskRead& read) {
  const auto task = tasks_.find(read.lease().task());
  if (task == tasks_.end() || read.lease().stage().number() != stage_->number()) return;
  task->second.batches = read.batches();
  settle(task->first);
}

void ReportMerger::add(const pb::Report& report, Time now) {
  const auto found = tasks_.find(report.task());
  if (found == tasks_.end() || report.stage() != stage_->number()) return;
  if (!first_report_) first_report_ = now;
  if (!unsent_since_) unsent_since_ = now;
  unsent_.report.set_parcels(unsent_.report.parcels() + 1);
  add_times(report);
  OpenTask& task = found->second;
  for (const pb::Tally& tally : report.tallies())
    is_sync() ? task.steps.add(tally) : count(report.task(), task, tally);
  settle(report.task());
}

void ReportMerger::add_times(const pb::Report& report) {
  pb::Report& sums = *unsent_.report.mutable_report();
  sums.set_bytes(sums.bytes() + report.bytes());
  sums.set_busy_seconds(sums.busy_seconds() + report.busy_seconds());
  sums.set_idle_seconds(sums.idle_seconds() + report.idle_seconds());
  sums.set_shard_seconds(sums.shard_seconds() + report.shard_seconds());
  for (const pb::Timing& timing : report.timings())
    add_timing(*sums.mutable_timings(), timing.name(), timing.seconds());
}

void ReportMerger::count(uint32_t number, OpenTask& task, const pb::Tally& tally) {
  if (!task.counted.insert(tally.batch())) return;
  std::ignore = unsent_.batches[number].insert(tally.batch());
  metrics_.add(tally);
  add_staleness(*unsent_.report.mutable_staleness(), tally.staleness());
  if (LabelOrder::is_unmixed(tally)) unsent_.unmixed[tally.only_label()] += tally.records();
  for (const pb::BadRow& row : tally.bad_rows())
    unsent_.text_bytes += (*unsent_.report.add_bad_rows() = row).ByteSizeLong();
  if (!tally.has_fetched()) return;
  pb::Finished::Fetched& fetched = *unsent_.report.add_fetched();
  fetched.set_task(number);
  fetched.set_batch(tally.batch());
  fetched.set_text(tally.fetched());
  unsent_.text_bytes += fetched.ByteSizeLong();
}

void ReportMerger::settle(uint32_t number) {
  OpenTask& task = tasks_.at(number);
  while (is_sync()) {
    const uint32_t first = task.counted.first_missing();
    const std::vector<pb::Tally> step = task.steps.take(
        first, std::min(first + batches_in_step_, task.batches.value_or(UINT32_MAX)));
    if (step.empty()) break;
    for (const pb::Tally& tally : step) count(number, task, tally);
  }
  if (!task.batches || task.counted.first_missing() < *task.batches) return;
  tasks_.erase(number);
  unsent_.finishes_task = unsent_.finishes_task || unsent_.batches.contains(number);
}

std::optional<Time> ReportMerger::deadline() const {
  if (unsent_.batches.empty() || unanswered_ > 0 || !unsent_since_ || !first_report_)
    return std::nullopt;
  const Seconds worked = *unsent_since_ - *first_report_;
  const Seconds hold =
      std::min(Seconds(pace_.seconds()), std::max(kShortestHold, worked * kHeldShare));
  return *unsent_since_ + std::chrono::ceil<Time::duration>(hold);
}

bool ReportMerger::is_due(Time now) const {
  if (unsent_.finishes_task || unsent_.text_bytes >= kMaxTextBytes) return true;
  const std::optional<Time> latest = deadline();
  if (!latest) return false;
  const pb::Finished& report = unsent_.report;
  return now >= *latest ||
         (pace_.has_batches() && report.staleness().batches() >= pace_.batches()) ||
         (pace_.has_bytes() && report.report().bytes() >= pace_.bytes());
}

std::optional<pb::Finished> ReportMerger::take(Time now) {
  if (!is_due(now)) return std::nullopt;
  Unsent unsent = std::exchange(unsent_, {});
  unsent_since_.reset();
  ++unanswered_;
  pb::Finished& report = unsent.report;
  report.mutable_report()->set_stage(stage_->number());
  *report.mutable_sums() = metrics_.take();
  for (const auto& [task, batches] : unsent.batches) {
    pb::Finished::Batches& of_task = *report.add_tasks();
    of_task.set_task(task);
    batches.append_pairs(*of_task.mutable_done());
  }
  for (const auto& [label, records] : unsent.unmixed) {
    pb::Finished::Unmixed& unmixed = *report.add_unmixed();
    unmixed.set_label(label);
    unmixed.set_records(records);
  }
  return std::move(report);
}

void ReportMerger::answered(const pb::Pace& pace) {
  --unanswered_;
  pace_ = pace;
}

}  // namespace troupe
