#include "runtime/master/control/allowances.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/job/stages/rate_schedule.hpp"

namespace troupe {
namespace {

/// The first updates change the weights the most, so this many runs are trained one at a time.
constexpr uint64_t kRunsAlone = 16;
/// The rate is halved when this fraction of the training is left, and twice more, each time that
/// half as much is left.
constexpr double kCoolDown = 0.06;
constexpr int kHalvings = 3;

/// A job whose dense weights are updated less often settles later, so it starts more slowly.
double runs_in_ramp(const pb::Job& job) { return job.ramp_runs() * std::sqrt(job.dense_every()); }

}  // namespace

std::optional<uint64_t> limit_on_runs(const pb::Job& job, uint64_t batches) {
  if (job.ramp_runs() == 0) return std::nullopt;
  const uint64_t runs = batches / job.push_every();
  if (runs < kRunsAlone) return 1;
  const double ramps = static_cast<double>(runs) / runs_in_ramp(job);
  return 2 + static_cast<uint64_t>(std::min<double>(ramps * ramps, UINT32_MAX));
}

uint64_t batches_until_limit_grows(const pb::Job& job, uint64_t batches) {
  const auto limit = static_cast<double>(limit_on_runs(job, batches).value_or(1));
  const uint64_t runs =
      limit == 1 ? kRunsAlone
                 : static_cast<uint64_t>(std::ceil(runs_in_ramp(job) * std::sqrt(limit - 1)));
  return std::max(runs * job.push_every(), batches + 1) - batches;
}

float cool_down_factor(const pb::Job& job, const pb::Staleness& staleness, double fraction) {
  if (staleness.highest() == 0 || 1 - fraction >= kCoolDown || has_schedule(job)) return 1;
  float factor = 1;
  for (int i = 0; i < kHalvings && 1 - fraction < kCoolDown * factor; ++i) factor /= 2;
  return factor;
}

std::optional<double> fraction_until_rate_falls(const pb::Job& job, double fraction) {
  for (int i = 0; i < kHalvings && !has_schedule(job); ++i) {
    const double until = 1 - fraction - std::ldexp(kCoolDown, -i);
    if (until >= 0) return until;
  }
  return std::nullopt;
}

void Allowances::add(NodeId node, const pb::Prepared& prepared) {
  remove(node);
  trainers_[node] = {prepared.threads(), prepared.most_runs()};
  most_runs_ += prepared.most_runs();
  divided_.reset();
}

void Allowances::remove(NodeId node) {
  const auto trainer = trainers_.extract(node);
  if (!trainer) return;
  most_runs_ -= trainer.mapped().most_runs;
  divided_.reset();
}

void Allowances::rotate() {
  first_ += divided_.value_or(1);
  divided_.reset();
}

Allowances::Changes Allowances::divide(std::optional<uint64_t> limit, float rate_factor) {
  uint64_t left = std::min(limit.value_or(most_runs_), most_runs_);
  const bool same_rate = std::exchange(rate_factor_, rate_factor) == rate_factor;
  if (std::exchange(divided_, left) == left && same_rate) return {};
  std::vector<std::pair<const NodeId, Trainer>*> in_turn;
  for (auto& trainer : trainers_) in_turn.push_back(&trainer);
  std::vector<uint32_t> runs(in_turn.size());
  for (size_t turn = first_; left > 0; ++turn) {
    const size_t i = turn % in_turn.size();
    if (runs[i] == in_turn[i]->second.most_runs) continue;
    ++runs[i];
    --left;
  }
  Changes changes;
  for (size_t i = 0; i < in_turn.size(); ++i) {
    auto& [node, trainer] = *in_turn[i];
    if (std::exchange(trainer.told, runs[i]) == runs[i] && same_rate) continue;
    pb::Allowance& allowance = changes.emplace_back(node, pb::Allowance()).second;
    allowance.set_runs(runs[i]);
    allowance.set_rate_factor(rate_factor);
  }
  return changes;
}

void Allowances::describe(pb::Status& status) const {
  uint32_t threads = 0;
  uint32_t in_use = 0;
  for (const auto& [node, trainer] : trainers_) {
    threads += trainer.threads;
    in_use += std::min(trainer.threads, trainer.told.value_or(0));
  }
  status.set_threads(threads);
  status.set_threads_in_use(in_use);
}

}  // namespace troupe
