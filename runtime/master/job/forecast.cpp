#include "runtime/master/job/forecast.hpp"

#include <numeric>

#include "runtime/job/stages/stages.hpp"

namespace troupe {
namespace {

/// A scan only parses the input, and often only its start, so it counts for this much of a pass.
constexpr double kWeightOfScan = 0.1;

/// Files of unknown size count as one byte, so that their stages still count for something.
double weight_of(const google::protobuf::RepeatedPtrField<pb::Task>& tasks) {
  return std::max(bytes_of(tasks), 1.0);
}

}  // namespace

Forecast::Forecast(const pb::Plan& plan, pb::Stage first) : plan_(plan), first_(std::move(first)) {
  weigh_inputs();
}

Forecast::Kind Forecast::kind_of(const pb::Stage& stage) {
  switch (stage.kind()) {
    case pb::Stage::SCAN:
      return stage.part() == pb::Stage::OWN ? kScan : kScanOfHeldOut;
    case pb::Stage::TRAIN:
      return kTrain;
    case pb::Stage::EVALUATE:
      return stage.part() == pb::Stage::VALID ? kValidation : kTest;
    case pb::Stage::SAVE:
      break;
  }
  return kSave;
}

void Forecast::weigh_inputs() {
  weights_[kTrain] = weight_of(plan_.train());
  weights_[kScan] = kWeightOfScan * weights_[kTrain];
  weights_[kValidation] = weight_of(plan_.valid());
  weights_[kTest] = weight_of(plan_.test());
}

void Forecast::begin_stage(const pb::Stage& stage, Time now, bool resumed) {
  // Workers may have brought more files.
  weigh_inputs();
  if (timed_) {
    const double seconds = Seconds(now - timed_->second).count();
    std::optional<double>& average = measured_.at(timed_->first);
    average = (average.value_or(seconds) + seconds) / 2;
  }
  timed_.reset();
  if (!resumed) timed_ = {kind_of(stage), now};
}

bool Forecast::count_until_pass(pb::Stage stage, double times, ByKind& counts) const {
  while (auto next = next_stage(plan_, stage, stage.pass())) {
    if (next->kind() == pb::Stage::TRAIN) return true;
    counts.at(kind_of(*next)) += times;
    stage = std::move(*next);
  }
  return false;
}

// All passes but the last are followed by the same stages, so only two of them are walked through.
Forecast::ByKind Forecast::stages_after(const pb::Stage& stage) const {
  ByKind counts{};
  if (!count_until_pass(stage, 1, counts)) return counts;
  const uint32_t passes = plan_.job().passes();
  counts[kTrain] = passes - stage.pass();
  pb::Stage pass;
  pass.set_kind(pb::Stage::TRAIN);
  pass.set_pass(stage.pass() + 1);
  count_until_pass(pass, counts[kTrain] - 1, counts);
  pass.set_pass(passes);
  count_until_pass(pass, 1, counts);
  return counts;
}

std::optional<double> Forecast::seconds_of(Kind kind, Kind current,
                                           const StageProgress& so_far) const {
  const auto known = [&](Kind of) {
    return measured_.at(of) || of != current ? measured_.at(of) : so_far.whole_seconds;
  };
  if (const auto seconds = known(kind)) return seconds;
  if (weights_.at(kind) == 0) return 0;
  if (kind != kValidation && kind != kTest) return std::nullopt;
  for (const Kind alike : {kValidation, kTest, kTrain}) {
    if (const auto seconds = known(alike)) return *seconds * weights_.at(kind) / weights_.at(alike);
  }
  return std::nullopt;
}

std::optional<double> Forecast::seconds_left(Kind current, const StageProgress& so_far,
                                             const ByKind& later) const {
  const auto usual = seconds_of(current, current, so_far);
  if (!usual) return std::nullopt;
  double left = so_far.whole_seconds
                    ? *so_far.whole_seconds * (1 - so_far.fraction)
                    : std::max(*usual * (1 - so_far.fraction) - so_far.seconds, 0.0);
  for (size_t kind = 0; kind < kKinds; ++kind) {
    if (later.at(kind) == 0) continue;
    const auto each = seconds_of(static_cast<Kind>(kind), current, so_far);
    if (!each) return std::nullopt;
    left += later.at(kind) * *each;
  }
  // A job that is still running has some time left, so an estimate of none is no estimate.
  return left > 0 ? std::optional(left) : std::nullopt;
}

void Forecast::describe(const pb::Stage& stage, const StageProgress& so_far,
                        pb::Status& status) const {
  const auto weigh = [this](const ByKind& counts) {
    return std::inner_product(counts.begin(), counts.end(), weights_.begin(), 0.0);
  };
  const Kind current = kind_of(stage);
  const ByKind later = stages_after(stage);
  const double whole = weights_.at(kind_of(first_)) + weigh(stages_after(first_));
  const double left = weights_.at(current) * (1 - so_far.fraction) + weigh(later);
  status.set_stage_fraction_done(so_far.fraction);
  status.set_fraction_done(whole > 0 ? std::max(1 - left / whole, 0.0) : so_far.fraction);
  if (const auto seconds = seconds_left(current, so_far, later)) status.set_seconds_left(*seconds);
  status.set_may_stop_early(!plan_.valid().empty() && later[kTrain] > 0 &&
                            plan_.job().patience() < plan_.job().passes());
}

}  // namespace troupe
