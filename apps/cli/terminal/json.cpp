#include "apps/cli/terminal/json.hpp"

#include "runtime/metrics/metrics.hpp"

namespace troupe::cli {
namespace {

Json number_or_null(std::optional<double> number) { return number ? Json(*number) : Json(nullptr); }

Json item_ranks_as_json(const pb::Scores& scores) {
  return {{"recall_at_10", scores.recall_at_10()}, {"ndcg_at_10", scores.ndcg_at_10()}};
}

}  // namespace

Json to_json(const pb::Scores& scores) {
  Json json{{"records", scores.records()}, {"loss", scores.loss()}};
  if (scores.has_accuracy()) json["accuracy"] = scores.accuracy();
  if (scores.has_rmse()) json["rmse"] = scores.rmse();
  if (scores.has_mae()) json["mae"] = scores.mae();
  if (scores.has_unseen_labels()) json["unseen_labels"] = scores.unseen_labels();
  if (scores.has_words()) json["words"] = scores.words();
  if (scores.has_mrr()) {
    json.update({{"mrr", scores.mrr()},
                 {"mean_rank", scores.mean_rank()},
                 {"hits_at_1", scores.hits_at_1()},
                 {"hits_at_3", scores.hits_at_3()},
                 {"hits_at_10", scores.hits_at_10()}});
  }
  if (scores.has_ndcg_at_10()) json.update(item_ranks_as_json(scores));
  if (scores.has_popularity()) json["popularity"] = item_ranks_as_json(scores.popularity());
  if (scores.has_auc()) json["auc"] = scores.auc();
  if (scores.has_mean_label()) {
    if (!scores.has_auc()) json["auc"] = nullptr;
    json["mean_prediction"] = scores.mean_prediction();
    json["mean_label"] = scores.mean_label();
    json["normalised_entropy"] = number_or_null(normalised_entropy(scores));
    json["calibration"] = number_or_null(calibration_ratio(scores));
  }
  if (scores.has_groups()) {
    json["group_auc"] = scores.has_group_auc() ? Json(scores.group_auc()) : Json(nullptr);
    json["groups"] = scores.groups();
    json["groups_left_out"] = scores.groups_left_out();
  }
  if (scores.has_constant()) (json["constant"] = to_json(scores.constant())).erase("records");
  for (const pb::Scores& head : scores.heads()) {
    Json& own = json["labels"][head.label()] = to_json(head);
    if (head.records() == 0) own["loss"] = nullptr;
  }
  return json;
}

Json to_json(const pb::StreamTotals& totals) {
  return {{"recent", totals.recent().records() > 0 ? to_json(totals.recent()) : Json(nullptr)},
          {"unscored_records", totals.unscored_records()},
          {"skipped_tasks", totals.skipped_tasks()},
          {"changed_files", totals.changed_files()},
          {"lost_offsets", totals.lost_offsets()},
          {"published", totals.published()},
          {"held_back", totals.held_back()},
          {"holding_back", totals.is_holding_back()},
          {"version", totals.version()}};
}

}  // namespace troupe::cli
