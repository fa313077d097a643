#include "runtime/job/stages/verdict.hpp"

#include <fmt/core.h>

#include <optional>

#include "runtime/base/error.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe {
namespace {

/// Scores over fewer records than this are mostly chance.
constexpr uint64_t kRecordsToJudge = 30;
constexpr uint64_t kFewUpdatesToLearn = 100;

/// The fraction of a constant prediction's loss that the model has removed.
double gain_of(const pb::Scores& scores) { return 1 - scores.loss() / scores.constant().loss(); }

bool can_judge(const pb::Scores& scores) {
  return scores.records() >= kRecordsToJudge && scores.constant().loss() > 0;
}

uint64_t updates_of(const pb::Job& job, const pb::Summary& summary) {
  return summary.records_trained() / job.batch_size() / batches_together(job) + summary.passes();
}

bool is_undertrained(const pb::Job& job, const pb::Summary& summary, const pb::Scores& scores) {
  if (summary.passes() == 0 || job.has_init_from() || job.from_last_job() ||
      job.choices().passes() || updates_of(job, summary) >= kFewUpdatesToLearn) {
    return false;
  }
  if (!scores.has_auc()) return gain_of(scores) < 0.5;
  // A calibrated model with this AUC would gain about twice as much.
  const double gini = 2 * scores.auc() - 1;
  return gini > 0.1 && gain_of(scores) < 0.3 * gini * gini;
}

const char* label_flag_of(const pb::Job& job) {
  return job.input().labels().empty() ? "--label" : "--labels";
}

/// Returns the scores that say most about the model.
const pb::Scores& scores_to_judge(const pb::Summary& summary) {
  return summary.has_test()    ? summary.test()
         : summary.has_valid() ? summary.valid()
                               : summary.train();
}

std::string likely_cause(const pb::Job& job, const pb::Summary& summary, const pb::Scores& scores) {
  const pb::Scores& train = summary.train();
  if (summary.passes() == 0)
    return "check that the data is like that which the model was trained on";
  if (gain_of(train) > 0.1) {
    return summary.passes() > 1
               ? "it has learned the training data by heart, or that data is unlike these records: "
                 "try fewer --passes"
               : "it fits the training data, so that data is unlike these records, or is sorted";
  }
  if (gain_of(scores) < -0.1) return "its predictions swing widely: try a lower --learning-rate";
  return fmt::format(
      "the columns may say nothing about the label: check {}, and the kinds that troupe check "
      "shows",
      label_flag_of(job));
}

std::optional<std::string> judge_scores(const pb::Job& job, const pb::Summary& summary) {
  const bool is_held_out = summary.has_test() || summary.has_valid();
  const pb::Scores& scores = scores_to_judge(summary);
  if (!can_judge(scores)) return std::nullopt;
  // Training scores include the first records, which the model met before it had learned anything.
  const bool is_useless =
      gain_of(scores) < 0.002 && (is_held_out || !scores.has_auc() || scores.auc() < 0.55);
  const std::string comparison = fmt::format("its loss is {:.4g}, and a constant's is {:.4g}",
                                             scores.loss(), scores.constant().loss());
  if (is_undertrained(job, summary, scores)) {
    return fmt::format(
        "the model is undertrained after {} update{}{}: {}\n  raise --passes, or lower "
        "--batch-size",
        updates_of(job, summary), updates_of(job, summary) == 1 ? "" : "s",
        is_useless ? ", and is no better than a constant prediction" : "", comparison);
  }
  if (!is_useless) return std::nullopt;
  return fmt::format("the model is no better than a constant prediction: {}\n  {}", comparison,
                     likely_cause(job, summary, scores));
}

std::optional<std::string> judge_label(const pb::Job& job, const pb::Summary& summary) {
  const pb::Scores& train = summary.train();
  if (!train.has_constant() || train.constant().loss() != 0) return judge_scores(job, summary);
  return fmt::format(
      "the model saw only one {} in training, so it has nothing to tell apart\n"
      "  check {}, and that the training data has rows of every kind",
      train.has_rmse() ? "label" : "class", label_flag_of(job));
}

/// Judges the label with this number, of a model that has several, as if it were the only one.
std::optional<std::string> judge_head(const pb::Job& job, pb::Summary summary, int number) {
  const auto own = [&](const pb::Scores& all) {
    return number < all.heads_size() ? all.heads(number) : pb::Scores();
  };
  if (summary.has_train()) *summary.mutable_train() = own(summary.train());
  if (summary.has_valid()) *summary.mutable_valid() = own(summary.valid());
  if (summary.has_test()) *summary.mutable_test() = own(summary.test());
  if (summary.train().has_label() && summary.train().records() == 0)
    return "no training record has it, so its predictions mean nothing\n  check --labels";
  return judge_label(job, summary);
}

std::optional<std::string> judge_item_ranks(const pb::Summary& summary) {
  const pb::Scores& scores = scores_to_judge(summary);
  if (!scores.has_popularity() || scores.records() < kRecordsToJudge ||
      scores.ndcg_at_10() > scores.popularity().ndcg_at_10()) {
    return std::nullopt;
  }
  return fmt::format(
      "the model is no better than recommending the most popular items: its ndcg@10 is {:.4f}, and "
      "theirs is {:.4f}\n  {}",
      scores.ndcg_at_10(), scores.popularity().ndcg_at_10(),
      summary.passes() == 0 ? "check that the data is like that which the model was trained on, "
                              "and that its users have earlier events"
                            : "check that the events are in time order or pass --time, and that "
                              "the users have several events each; or try more --passes");
}

}  // namespace

bool kept_starting_model(const pb::Summary& summary) {
  return summary.has_valid() && summary.best_pass() == 0;
}

std::vector<std::string> warnings_about(const pb::Job& job, const pb::Summary& summary) {
  std::vector<std::string> warnings;
  if (auto verdict = judge_label(job, summary)) warnings.push_back(std::move(*verdict));
  if (auto verdict = judge_item_ranks(summary)) warnings.push_back(std::move(*verdict));
  for (int number = 0; const pb::Scores& head : scores_to_judge(summary).heads()) {
    if (const auto verdict = judge_head(job, summary, number++))
      warnings.push_back(fmt::format("label {}: {}", quote(head.label()), *verdict));
  }
  if (kept_starting_model(summary)) {
    warnings.emplace_back(
        "no pass beat the starting model on the validation data, so that model was kept\n"
        "  check the labels of the training data, or try a lower --learning-rate");
  }
  for (const auto& [name, scores] :
       {std::pair{"validation", &summary.valid()}, {"test", &summary.test()}}) {
    if (scores->unseen_labels() == 0) continue;
    warnings.push_back(
        fmt::format("{} of {} {} records have a label that the model never saw in training, and "
                    "count as wrong\n"
                    "  check how the labels are spelled, or train on rows that have them",
                    scores->unseen_labels(), scores->records(), name));
  }
  return warnings;
}

}  // namespace troupe
