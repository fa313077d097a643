#include "runtime/feeder/run_dealer.hpp"

#include <algorithm>

#include "runtime/base/mode.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe {
namespace {

bool is_training(const Slice& slice) { return slice.lease.stage().kind() == pb::Stage::TRAIN; }

}  // namespace

RunDealer::RunDealer(const pb::Job& job)
    : batches_in_run_(job.push_every()),
      batches_in_group_(batches_in_group(job)),
      batches_in_step_(parse_mode(job.mode()) == Mode::kSync ? batches_together(job) : 0) {}

void RunDealer::add(Slice window) {
  const auto done = std::move(*window.lease.mutable_done());
  window.lease.clear_done();
  const auto take_up_to = [&](uint32_t batch) {
    return window.take(std::max(batch, window.first_batch()) - window.first_batch());
  };
  for (int i = 0; i + 1 < done.size(); i += 2) {
    if (Slice open = take_up_to(done[i]); open.count > 0) waiting_.push_back(std::move(open));
    take_up_to(done[i + 1]);
  }
  if (window.count > 0) waiting_.push_back(std::move(window));
}

bool RunDealer::has_runs() const {
  if (waiting_.empty()) return false;
  const Slice& next = waiting_.front();
  if (!is_training(next) || dealt_.empty() || batches_in_step_ == 0) return true;
  // In sync mode the master leases one task at a time, so the batch indices alone tell whether two
  // slices are in the same step.
  return dealt_.front().slice.first_batch() / batches_in_step_ ==
         next.first_batch() / batches_in_step_;
}

std::optional<Slice> RunDealer::deal(Trainer trainer, uint32_t runs) {
  if (!has_runs()) return std::nullopt;
  Slice& next = waiting_.front();
  const bool training = is_training(next);
  runs = std::clamp(runs, 1U, training && batches_in_step_ > 0 ? 1 : next.count);
  const uint32_t groups = std::max(runs * batches_in_run_ / batches_in_group_, 1U);
  dealt_.push_back({trainer, next.take(training ? groups * batches_in_group_ : runs)});
  if (next.count == 0) waiting_.pop_front();
  return dealt_.back().slice;
}

bool RunDealer::settle(Trainer trainer, const pb::Report& report) {
  const auto found = std::ranges::find_if(dealt_, [&](const Dealt& dealt) {
    const Slice& slice = dealt.slice;
    return dealt.trainer == trainer && slice.lease.stage().number() == report.stage() &&
           slice.lease.task() == report.task() &&
           std::cmp_equal(slice.count, report.tallies_size()) &&
           slice.first_batch() == report.tallies(0).batch();
  });
  if (found == dealt_.end()) return false;
  dealt_.erase(found);
  return true;
}

void RunDealer::take_back(Trainer trainer) {
  for (const Dealt& dealt : dealt_) {
    if (dealt.trainer == trainer) waiting_.push_front(dealt.slice);
  }
  std::erase_if(dealt_, [&](const Dealt& dealt) { return dealt.trainer == trainer; });
}

}  // namespace troupe
