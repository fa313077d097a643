#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "apps/cli/terminal/console.hpp"
#include "messages/stored.pb.h"
#include "runtime/metrics/staleness.hpp"

namespace troupe::cli {

using Json = nlohmann::ordered_json;

/// Returns `json` as one line of text. Bytes that are not UTF-8, as in some file names, are
/// replaced.
inline std::string to_string(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline void print_json(const Json& json) { print(to_string(json) + '\n'); }

/// Converts scores to JSON. An AUC that is undefined becomes null.
inline Json to_json(const pb::Scores& scores) {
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
  if (scores.has_mean_label()) {
    json["auc"] = scores.has_auc() ? Json(scores.auc()) : Json(nullptr);
    json["mean_prediction"] = scores.mean_prediction();
    json["mean_label"] = scores.mean_label();
  }
  if (scores.has_constant()) {
    (json["constant"] = to_json(scores.constant())).erase("records");
    if (scores.constant().has_auc()) json["constant"]["auc"] = scores.constant().auc();
  }
  return json;
}

inline Json to_json(const pb::Staleness& staleness) {
  return {{"mean", mean_of(staleness)}, {"max", staleness.highest()}};
}

}  // namespace troupe::cli
