#include "runtime/trainer/training_loop.hpp"

#include <spdlog/spdlog.h>

#include <atomic>
#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/base/mode.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/kernels/bf16_product.hpp"
#include "runtime/kernels/denormals.hpp"
#include "runtime/metrics/metrics.hpp"
#include "runtime/params/exchange/hogwild.hpp"

namespace troupe {
namespace {

/// Returns the numbers that this process multiplies for the job's --precision. A trainer that
/// cannot use bfloat16 may take part in float32, except in sync mode: there the model must not
/// depend on which trainer got which batch.
Operands operands_of(const pb::Job& job) {
  if (job.precision() != "bf16") return Operands::kFloat32;
  if (has_bf16_products()) return Operands::kBfloat16;
  constexpr std::string_view kLack =
      "--precision bf16 needs AVX-512 BF16, which this processor lacks";
  if (parse_mode(job.mode()) == Mode::kSync) {
    throw Error("{}, and in sync mode all trainers must compute alike\n  leave out --precision",
                kLack);
  }
  if (static std::atomic<bool> told = false; !told.exchange(true)) {
    spdlog::warn("{}, so it trains in float32", kLack);
  }
  return Operands::kFloat32;
}

}  // namespace

GradientSettings gradient_settings_of(const pb::Job& job) {
  const pb::Optimizer& optimizer = job.optimizer();
  return {job.clip_norm(), optimizer.name() == "sgd" ? optimizer.learning_rate() : 0,
          operands_of(job)};
}

TrainingLoop::TrainingLoop(const pb::Job& job, const Clock& clock,
                           std::shared_ptr<const Vocabulary> vocabulary)
    : clock_(clock),
      network_(job.graph(), schema_of(job.input()), std::move(vocabulary),
               gradient_settings_of(job)),
      fetch_(job.fetch(), job.fetch_every(), job.graph()),
      push_every_(job.push_every()),
      dense_every_(job.dense_every()),
      counts_clicks_(find_optimizer(job.optimizer().name()).update_shown != nullptr),
      profile_(job.profile()),
      learning_rate_(job.optimizer().learning_rate()) {
  if (push_every_ > 1 || parse_mode(job.mode()) == Mode::kGeo)
    merged_.emplace(network_.tables(), job);
}

pb::Report TrainingLoop::process(pb::Parcel parcel, ParameterStore& store) {
  [[maybe_unused]] const FlushDenormals flush;
  take(std::move(parcel));
  for (Version version; has_run();) {
    const std::optional<RunId> name = run();
    Exchange& exchange = begin_run();
    const Version now = name ? store.open(*name) : Version();
    // The dense gradients of a group are as stale as those of its first run.
    version = {now.runs, dense_sum_.is_empty() ? now.dense : version.dense};
    const RowPins::Pin pin = store.pin();
    store.pull(exchange, name ? Unseen::kInitialValue : Unseen::kZeros);
    compute();
    const uint32_t staleness = name ? store.push(*name, exchange, version) : 0;
    end_run();
    note_staleness(staleness);
  }
  return finish();
}

void TrainingLoop::fetch_ahead(const pb::Parcel& parcel, ParameterStore& store) {
  const bool training = parcel.lease().stage().kind() == pb::Stage::TRAIN;
  // A test reads the rows of all the items only once, so it does not fetch them for each batch.
  const Purpose scoring = network_.ranks_items() ? Purpose::kPredict : Purpose::kTest;
  Stopwatch no_watch;
  for (const pb::Batch& batch : parcel.batches()) {
    store.look_up(network_.bind(batch, training ? Purpose::kTrain : scoring, no_watch));
  }
}

void TrainingLoop::take(pb::Parcel parcel) {
  parcel_ = std::move(parcel);
  first_ = 0;
  started_ = clock_.now();
  report_.Clear();
  report_.set_stage(parcel_.lease().stage().number());
  network_.set_stage(report_.stage());
  report_.set_task(parcel_.lease().task());
  report_.set_bytes(parcel_.bytes());
  *report_.mutable_timings() = parcel_.timings();
  if (last_stage_ == report_.stage()) {
    report_.set_idle_seconds(Seconds(started_ - last_finished_).count());
  }
  watch_ = profile_ ? Stopwatch(clock_, *report_.mutable_timings()) : Stopwatch();
}

std::optional<RunId> TrainingLoop::run() const {
  if (!is_training()) return std::nullopt;
  const pb::Lease& lease = parcel_.lease();
  RunId run{lease.stage().pass(), TaskId{lease.task()},
            parcel_.batches(first_).index() / push_every_};
  for (int i = first_; i < end_of_run(); ++i) {
    run.hash += parcel_.batches(i).hash();
    run.records += parcel_.batches(i).records();
  }
  return run;
}

int TrainingLoop::end_of_run() const {
  return std::min(first_ + static_cast<int>(is_training() ? push_every_ : 1),
                  parcel_.batches_size());
}

Exchange& TrainingLoop::bind(int batch) {
  return network_.bind(parcel_.batches(batch), is_training() ? Purpose::kTrain : Purpose::kTest,
                       watch_);
}

Exchange& TrainingLoop::begin_run() {
  if (!is_merging()) return *(exchange_ = &bind(first_));
  ExchangeSum& sum = merged_->sum();
  sum.clear();
  for (int i = first_; i < end_of_run(); ++i) sum.list(bind(i));
  return *(exchange_ = &sum.unite());
}

void TrainingLoop::compute() {
  [[maybe_unused]] const FlushDenormals flush;
  [[maybe_unused]] const HogwildReads racing;
  watch_.lap("pull");
  is_merging() ? compute_merged() : step(parcel_.batches(first_));
  if (!is_training()) return;
  // A parcel ends where a group does, unless its task ends first.
  const uint32_t next_run = parcel_.batches(first_).index() / push_every_ + 1;
  const bool ends_group = next_run % dense_every_ == 0 || end_of_run() == parcel_.batches_size();
  ends_group ? dense_sum_.add_to(*exchange_) : dense_sum_.defer(*exchange_);
}

void TrainingLoop::compute_merged() {
  merged_->begin();
  for (int i = first_; i < end_of_run(); ++i) {
    const auto part = static_cast<size_t>(i - first_);
    Exchange& exchange = bind(i);
    merged_->lend(part, exchange);
    step(parcel_.batches(i));
    merged_->take(part, exchange);
    watch_.lap("merge");
  }
}

void TrainingLoop::end_run() {
  first_before_ = std::exchange(first_, end_of_run());
  watch_.lap("push");
}

void TrainingLoop::note_staleness(uint32_t staleness) {
  for (int i = first_before_; i < first_ && staleness > 0; ++i)
    report_.mutable_tallies(i)->set_staleness(staleness);
}

pb::Report TrainingLoop::finish() {
  last_stage_ = report_.stage();
  last_finished_ = clock_.now();
  report_.set_busy_seconds(Seconds(last_finished_ - started_).count());
  // The factor allows for the buffers that layers keep to themselves, and for copies in messages.
  report_.set_workspace_bytes(2 * network_.buffer_bytes());
  parcel_ = {};
  return std::move(report_);
}

void TrainingLoop::step(const pb::Batch& batch) {
  const Outcome& outcome = network_.forward(watch_);
  if (!std::isfinite(outcome.loss)) fail_on_loss(batch, outcome.loss);
  pb::Tally& result = *report_.add_tallies() = tally(batch, outcome);
  if (!is_training()) return;
  if (fetch_.is_due(batch.index())) result.set_fetched(fetch_.describe(network_, outcome, result));
  network_.backward(watch_);
  if (counts_clicks_) network_.count_clicks();
  clock_.note_trained_batch();
}

void TrainingLoop::fail_on_loss(const pb::Batch& batch, double loss) const {
  const pb::Lease& lease = parcel_.lease();
  throw Error(
      "the loss became {} in {}, task {} ({}), batch {}\n  try a lower --learning-rate than {:g}, "
      "or scale down large input values",
      std::isnan(loss) ? "NaN" : "infinite",
      is_training() ? fmt::format("pass {}", lease.stage().pass()) : "the test", lease.task(),
      lease.input().path(), batch.index(), learning_rate_);
}

}  // namespace troupe
