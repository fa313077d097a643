#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "apps/cli/terminal/console.hpp"
#include "messages/plan.pb.h"
#include "runtime/metrics/staleness.hpp"

namespace troupe::cli {

using Json = nlohmann::ordered_json;

/// Returns `json` as one line of text. Bytes that are not UTF-8, as in some file names, are
/// replaced.
inline std::string to_string(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline void print_json(const Json& json) { print(to_string(json) + '\n'); }

/// Converts scores to JSON. A score that is undefined, such as the AUC of one class, becomes null.
Json to_json(const pb::Scores& scores);

Json to_json(const pb::StreamTotals& totals);

inline Json to_json(const pb::Staleness& staleness) {
  return {{"mean", mean_of(staleness)}, {"max", staleness.highest()}};
}

}  // namespace troupe::cli
