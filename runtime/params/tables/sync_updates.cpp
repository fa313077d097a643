#include "runtime/params/tables/sync_updates.hpp"

#include "runtime/kernels/denormals.hpp"

namespace troupe {

SyncUpdates::SyncUpdates(PartitionSet& partitions, uint32_t runs_in_step)
    : partitions_(partitions), runs_in_step_(runs_in_step), sum_(partitions.tables().specs()) {}

Version SyncUpdates::open(RunId run) {
  const std::lock_guard lock(mutex_);
  if (held_.empty() || partitions_.has_applied(run)) return {};
  const RunId held = held_.begin()->first;
  if (held.task != run.task || held.index / runs_in_step_ != run.index / runs_in_step_) {
    apply_held_step();
  }
  return {};
}

uint32_t SyncUpdates::push(RunId run, const Exchange& exchange, Version /*pulled*/) {
  Exchange copy = exchange;
  const std::lock_guard lock(mutex_);
  if (!partitions_.has_applied(run)) held_.try_emplace(run, std::move(copy));
  return 0;
}

void SyncUpdates::close_pass(uint32_t pass, const Action& close) {
  const std::lock_guard lock(mutex_);
  if (!held_.empty() && held_.begin()->first.pass <= pass) apply_held_step();
  close();
}

void SyncUpdates::settle(RunId whole) {
  const std::lock_guard lock(mutex_);
  if (held_.contains(whole)) apply_held_step();
}

void SyncUpdates::at_step(uint64_t steps, const Action& use) {
  const std::lock_guard lock(mutex_);
  // Another shard can be ahead only if a run of the next step was handed out, so the held step is
  // whole.
  if (partitions_.steps() < steps && !held_.empty()) apply_held_step();
  use();
}

void SyncUpdates::apply_held_step() {
  [[maybe_unused]] const FlushDenormals flush;
  std::vector<RunId> runs;
  sum_.clear();
  for (const auto& [run, exchange] : held_) {
    runs.push_back(run);
    sum_.list(exchange);
  }
  Exchange& total = sum_.unite();
  for (size_t part = 0; part < runs.size(); ++part) sum_.add(part, held_[runs[part]]);
  held_.clear();
  const RowPins::Pin pin = partitions_.pin();
  partitions_.look_up(total);
  partitions_.apply(runs, total);
}

}  // namespace troupe
