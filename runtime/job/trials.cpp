#include "runtime/job/trials.hpp"

#include <absl/cleanup/cleanup.h>

#include <future>
#include <stop_token>

#include "runtime/base/error.hpp"
#include "runtime/data/input/batch_maker.hpp"
#include "runtime/data/input/select_records.hpp"
#include "runtime/data/profile/label_counts.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/job/stages/rate_schedule.hpp"
#include "runtime/metrics/metrics.hpp"
#include "runtime/trainer/training_loop.hpp"

namespace troupe {
namespace {

constexpr uint32_t kFolds = 5;
/// Further parts are held out in turn until this many rows have been scored.
constexpr size_t kEnoughHeldOut = 2000;

/// Trains one model, with one part of the rows held out.
class Trial {
 public:
  Trial(const pb::Job& job, const pb::Batch& all, const Clock& clock)
      : job_(job),
        all_(all),
        schema_(schema_of(job.input())),
        loop_(job, clock, std::make_shared<Vocabulary>()),
        store_(loop_.tables(), StoreSettings::of(job)) {}

  /// Returns the tallies of the held-out rows, or nothing if training diverged or was stopped.
  std::optional<std::vector<pb::Tally>> run(uint32_t fold,
                                            const std::function<bool()>& is_stopped) {
    std::vector<uint32_t> trained;
    std::vector<uint32_t> held_out;
    for (uint32_t row = 0; row < all_.records(); ++row)
      (row % kFolds == fold ? held_out : trained).push_back(row);
    try {
      for (uint32_t pass = 1; pass <= job_.passes(); ++pass) {
        if (is_stopped()) return std::nullopt;
        Random{fold, pass}.shuffle(std::span(trained));
        go_through(trained, pb::Stage::TRAIN, pass);
      }
      return go_through(held_out, pb::Stage::EVALUATE, job_.passes());
    } catch (const Error&) {
      return std::nullopt;
    }
  }

 private:
  std::vector<pb::Tally> go_through(std::span<const uint32_t> rows, pb::Stage::Kind kind,
                                    uint32_t pass) {
    pb::Lease lease;
    lease.mutable_stage()->set_kind(kind);
    lease.mutable_stage()->set_pass(pass);
    lease.mutable_input()->set_rows(rows.size());
    if (has_schedule(job_)) lease.set_rows_in_pass(rows.size());
    const size_t size = job_.batch_size();
    const auto batches = static_cast<uint32_t>((rows.size() + size - 1) / size);
    const Cooling cooling = job_.cool_down() ? cooling_of(pass, batches) : Cooling{};
    std::vector<pb::Tally> tallies;
    for (uint32_t index = 0; index < batches; ++index) {
      pb::Parcel parcel;
      *parcel.mutable_lease() = lease;
      pb::Batch& batch = *parcel.add_batches() = select_records(
          all_, schema_, rows.subspan(index * size, std::min(size, rows.size() - index * size)));
      batch.set_index(index);
      batch.set_seed(Random{pass, index}.next());
      batch.set_rate_factor(scheduled_rate(job_, lease, index) * cooled_rate(job_, cooling, index));
      pb::Report report = loop_.process(std::move(parcel), store_);
      if (kind == pb::Stage::EVALUATE) tallies.push_back(std::move(*report.mutable_tallies(0)));
    }
    if (kind == pb::Stage::EVALUATE) return tallies;
    pb::ClosePass close;
    close.set_pass(pass);
    close.add_runs(batches);
    store_.close_pass(close);
    return tallies;
  }

  const pb::Job& job_;
  const pb::Batch& all_;
  Schema schema_;
  TrainingLoop loop_;
  ParameterStore store_;
};

/// Returns `job` with only the settings that matter to one thread that trains in memory.
pb::Job for_one_thread(pb::Job job) {
  job.clear_seed();
  job.clear_mode();
  job.clear_push_every();
  job.clear_dense_every();
  job.clear_fetch();
  job.clear_profile();
  job.clear_admit_after();
  job.clear_evict_after();
  job.set_partitions(1);
  return job;
}

}  // namespace

Trials::Trials(const Host& host, const pb::Job& job, const RowSample& sample,
               std::function<void()> check)
    : clock_(host.clock),
      input_(job.input()),
      is_parallel_(job.threads() != 1 && host.budget == nullptr),
      check_(std::move(check)) {
  const Format& format = find_format(input_.format());
  if (input_.classes().empty() && (LossNeeds(job.graph()).has_classes || format.named_labels)) {
    const auto classes =
        LabelCounts(ParsedSample(input_, sample), format.named_labels || format.may_name_classes)
            .classes();
    if (classes.size() < 2) return;
    input_.mutable_classes()->Assign(classes.begin(), classes.end());
  }
  all_ =
      BatchMaker(host.disk, input_, Labels::kRequired, BadRows::kList).make(sample, RowUse::kTrain);
}

pb::Scores Trials::score(pb::Job job) const {
  job = for_one_thread(std::move(job));
  *job.mutable_input() = input_;
  std::stop_source stop;
  const auto run = [&](uint32_t fold) {
    return Trial(job, all_, clock_).run(fold, [&] {
      if (fold == 0 || !is_parallel_) check_();
      return stop.stop_requested();
    });
  };
  // The first part runs on this thread, so that `check_` does too.
  constexpr auto kOwnThreadIfAny = std::launch::async | std::launch::deferred;
  std::vector<std::future<std::optional<std::vector<pb::Tally>>>> folds;
  const absl::Cleanup stop_the_others = [&] { stop.request_stop(); };
  for (uint32_t fold = 0; fold < kFolds && fold * rows() / kFolds < kEnoughHeldOut; ++fold)
    folds.push_back(
        std::async(fold > 0 && is_parallel_ ? kOwnThreadIfAny : std::launch::deferred, run, fold));
  Metrics metrics(Metrics::kFine);
  for (auto& fold : folds) {
    const auto tallies = fold.get();
    if (!tallies) {
      pb::Scores diverged;
      diverged.set_loss(INFINITY);
      return diverged;
    }
    for (const pb::Tally& tally : *tallies) metrics.add(tally);
  }
  return metrics.scores();
}

}  // namespace troupe
