#include "runtime/job/choose_settings.hpp"

#include <spdlog/spdlog.h>

#include <bit>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/job/trials.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe {
namespace {

/// With fewer rows than this, a held-out part tells nothing.
constexpr size_t kRowsForTrials = 50;
/// A change must lower the held-out loss by this fraction to be taken.
constexpr double kClearGain = 0.003;

/// A chosen model makes at least about this many updates.
constexpr uint64_t kFewestUpdates = 64;
/// Unless it makes just one pass, it trains on at most this many records, and on fewer if they are
/// wider than kUsualWidth. See Trials::width.
constexpr uint64_t kMostRecords = 1'600'000;
constexpr double kUsualWidth = 40;
constexpr uint64_t kMostPasses = 256;
/// Its batches are as large as leaves this many in a pass, within these limits.
constexpr uint64_t kBatchesInPass = 100;
constexpr uint64_t kSmallestBatch = 32;

/// A named model gets smaller batches until it makes this many updates.
constexpr uint64_t kUpdatesOfNamedModel = 500;
constexpr uint64_t kSmallestBatchOfNamedModel = 4;
/// Its learning rate is chosen by trial if it trains no more records than this. The second limit is
/// for a model with hidden layers, whose trials take much longer.
constexpr uint64_t kMostRecordsForRate = 65'536;
constexpr uint64_t kMostRecordsForRateOfNetwork = 20'000;

struct Tried {
  pb::Job job;
  pb::Scores scores;

  bool is_clearly_better_than(const Tried& other) const {
    return scores.loss() < other.scores.loss() * (1 - kClearGain);
  }
};

Tried try_out(const Trials& trials, pb::Job job) {
  pb::Scores scores = trials.score(job);
  spdlog::debug("trial of {}, {} passes at rate {:g}: {}", job.graph().name(), job.passes(),
                job.optimizer().learning_rate(), describe(scores));
  return {std::move(job), std::move(scores)};
}

/// Doubles the passes for as long as that helps, up to `most`. Each number of passes is trained
/// anew, because the learning rate's schedule depends on it. The search also ends once the loss
/// falls too slowly to reach `to_beat`.
Tried stop_early(const Trials& trials, pb::Job job, uint64_t most, double to_beat) {
  Tried best = try_out(trials, job);
  while (job.passes() * 2 <= most) {
    job.set_passes(job.passes() * 2);
    Tried longer = try_out(trials, job);
    if (!longer.is_clearly_better_than(best)) break;
    const double gain = best.scores.loss() - longer.scores.loss();
    best = std::move(longer);
    if (best.scores.loss() - 3 * gain > to_beat) break;
  }
  return best;
}

uint64_t most_passes(const Trials& trials, const RowSample& sample) {
  const double records = kMostRecords * kUsualWidth / std::max(trials.width(), kUsualWidth);
  return std::min(static_cast<uint64_t>(records) / std::max<uint64_t>(sample.rows_in_all, 1),
                  kMostPasses);
}

/// Sets the batch size, and the number of passes from which the search starts.
void size_for(const RowSample& sample, const pb::Job& given, pb::Job& job) {
  const uint64_t rows = std::max<uint64_t>(sample.rows_in_all, 1);
  if (!given.has_batch_size()) {
    job.set_batch_size(static_cast<uint32_t>(std::min<uint64_t>(
        std::max(std::bit_floor(rows / kBatchesInPass), kSmallestBatch), job.batch_size())));
    job.mutable_choices()->set_batch_size(true);
  }
  if (!given.has_passes()) {
    job.set_passes(static_cast<uint32_t>(
        std::min(std::bit_ceil(kFewestUpdates * job.batch_size() / rows), kFewestUpdates)));
    job.mutable_choices()->set_passes(true);
  }
  // A table is often sorted by some column, so all of its rows are shuffled together.
  if (!given.has_shuffle_records())
    job.set_shuffle_records(static_cast<uint32_t>(std::max<uint64_t>(
        std::min<uint64_t>(std::bit_ceil(rows), 1 << 20), job.shuffle_records())));
}

/// Makes the batches smaller, but keeps the optimiser's settings that are sized to a batch's mean
/// gradient in step with them.
void shrink_batches(uint32_t size, pb::Job& job, bool keeps_optimizer) {
  const float factor = static_cast<float>(job.batch_size()) / static_cast<float>(size);
  job.set_batch_size(size);
  job.mutable_choices()->set_batch_size(true);
  if (keeps_optimizer) return;
  pb::Optimizer& optimizer = *job.mutable_optimizer();
  if (optimizer.has_epsilon()) optimizer.set_epsilon(optimizer.epsilon() * factor);
  if (optimizer.has_beta()) optimizer.set_beta(optimizer.beta() * factor);
  job.mutable_choices()->set_learning_rate(true);
}

/// Has a small data set shuffled as a whole. Otherwise a model that cools down would settle on the
/// share of positive labels that the file happens to have at its end. Large data keeps the usual
/// windows, which fit in the processor's cache and so train faster.
void widen_shuffle(const TrainingSample& sample, pb::Job& job) {
  constexpr uint64_t kSmallBytes = 16 << 20;
  constexpr uint32_t kWideWindow = 65'536;
  if (!job.cool_down() || job.has_shuffle_records()) return;
  if (sample.stored_bytes().value_or(UINT64_MAX) <= kSmallBytes)
    job.set_shuffle_records(kWideWindow);
}

/// Doubles or halves the learning rate for as long as that helps.
Tried search_rate(const Trials& trials, const pb::Job& job) {
  Tried best = try_out(trials, job);
  for (const auto& [factor, most_steps] : {std::pair{2.0F, 4}, {0.5F, 2}}) {
    for (int step = 0; step < most_steps; ++step) {
      pb::Job next = best.job;
      next.mutable_optimizer()->set_learning_rate(next.optimizer().learning_rate() * factor);
      Tried tried = try_out(trials, std::move(next));
      if (!tried.is_clearly_better_than(best)) break;
      best = std::move(tried);
      best.job.mutable_choices()->set_learning_rate(true);
    }
    if (best.job.optimizer().learning_rate() != job.optimizer().learning_rate()) break;
  }
  return best;
}

void warn_if_undertrained(const Trials& trials, const Tried& best) {
  constexpr uint32_t kTimesLonger = 4;
  pb::Job longer = best.job;
  longer.set_passes(longer.passes() * kTimesLonger);
  const double loss = trials.score(longer).loss();
  if (loss >= 0.95 * best.scores.loss()) return;
  spdlog::warn(
      "the model will be undertrained: in a trial, {} passes lowered the held-out loss from {:.4g} "
      "to {:.4g}\n"
      "  pass --passes {}, or leave out --model to have troupe choose",
      longer.passes(), best.scores.loss(), loss, longer.passes());
}

}  // namespace

std::vector<std::string> models_to_try(const pb::Input& input) {
  const std::string_view usual = find_format(input.format()).usual_model;
  const bool has_labels = input.has_label() || !input.labels().empty();
  if (input.has_user() && input.has_item() && !has_labels)
    return {input.user_features().empty() ? "sasrec" : "retrieval"};
  if (input.has_history()) return {"din"};
  if (usual != "lr") return {std::string(usual)};
  return {"additive", "tabular"};
}

pb::Job choose_model(const SettingsSearch& search, std::vector<pb::Job> candidates) {
  for (pb::Job& job : candidates) job.mutable_choices()->set_model(true);
  const Schema schema = schema_of(candidates[0].input());
  // A model with no labels has a number of passes of its own. A width that a scan has yet to find
  // rules out a trial.
  if (candidates[0].input().label_kind() == pb::Input::NONE ||
      std::ranges::count(schema.float_slots, 0U, &FloatSlot::width) > 0) {
    spdlog::info("chose the model {}; --model chooses", candidates.back().graph().name());
    return candidates.back();
  }
  const RowSample& sample = search.sample.all();
  if (sample.rows.empty() && !sample.first_failure.empty()) throw Error("{}", sample.first_failure);
  for (pb::Job& job : candidates) size_for(sample, search.given, job);
  const Trials trials(search.host, candidates[0], sample, search.check);
  const uint64_t most = search.given.has_passes() ? 0 : most_passes(trials, sample);
  // Data that is much larger than its sample can feed a richer model than the sample can.
  if (sample.rows_in_all > 2 * sample.rows.size())
    candidates.erase(candidates.begin(), candidates.end() - 1);
  Tried best{candidates[0], {}};
  if (trials.rows() >= kRowsForTrials && (most > 1 || candidates.size() > 1)) {
    spdlog::info("trying models on {} rows, with a part held out", trials.rows());
    // The richest model goes first, and a simpler one takes its place unless it is clearly worse.
    best = stop_early(trials, candidates.back(), most, INFINITY);
    for (candidates.pop_back(); !candidates.empty(); candidates.pop_back()) {
      Tried simpler = stop_early(trials, candidates.back(), most, best.scores.loss());
      if (!best.is_clearly_better_than(simpler)) best = std::move(simpler);
    }
  }
  pb::Job& job = best.job;
  // The schedule ends only with the last pass, so the job is not stopped before it.
  if (!job.valid().empty() && !job.has_patience()) job.set_patience(job.passes());
  spdlog::info(
      "chose --model {} --passes {} --batch-size {}{}", job.graph().name(), job.passes(),
      job.batch_size(),
      best.scores.records() > 0 ? ", which scored on held-out rows: " + describe(best.scores) : "");
  return job;
}

void suit_to_small_data(const SettingsSearch& search, pb::Job& job) {
  widen_shuffle(search.sample, job);
  const pb::Job& given = search.given;
  const bool keeps_optimizer = given.has_optimizer() || job.optimizer().name() == "sgd";
  if (!job.graph().defaults().fit_to_data() || !find_format(job.input().format()).is_sampled ||
      (given.has_batch_size() && keeps_optimizer)) {
    return;
  }
  const RowSample& sample = search.sample.all();
  const uint64_t records = sample.rows_in_all * job.passes();
  if (!sample.counted_all || sample.rows.size() < kRowsForTrials) return;
  const uint64_t size =
      std::max(std::bit_floor(records / kUpdatesOfNamedModel), kSmallestBatchOfNamedModel);
  if (!given.has_batch_size() && size < job.batch_size())
    shrink_batches(static_cast<uint32_t>(size), job, keeps_optimizer);
  const bool is_network = std::ranges::any_of(job.graph().layer(), [](const pb::Layer& layer) {
    return layer.fully_connected().has_activation();
  });
  if (!keeps_optimizer &&
      records <= (is_network ? kMostRecordsForRateOfNetwork : kMostRecordsForRate)) {
    const Trials trials(search.host, job, sample, search.check);
    if (trials.rows() >= kRowsForTrials) {
      const Tried best = search_rate(trials, job);
      if (!given.has_passes()) warn_if_undertrained(trials, best);
      job = best.job;
    }
  }
  if (!job.choices().batch_size() && !job.choices().learning_rate()) return;
  spdlog::info("chose --batch-size {} --learning-rate {:g} to suit {} rows", job.batch_size(),
               job.optimizer().learning_rate(), sample.rows_in_all);
}

}  // namespace troupe
