#include "runtime/job/recommender_input.hpp"

#include <spdlog/spdlog.h>

#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/row_parser.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/job/stages/rate_schedule.hpp"

namespace troupe {
namespace {

/// Calls `visit(record)` for each good row of the sample.
template <class Visit>
void for_each_sampled(const pb::Input& input, Labels labels, const RowSample& sample, Visit visit) {
  RowParser parser(input, labels);
  Record record;
  for (const RowSample::Row& row : sample.rows) {
    parser.use(sample.origins[row.origin]);
    try {
      parser.parse(row.text, record);
    } catch (const Error&) {
      // The row is bad, and training will report it.
      continue;
    }
    visit(record);
  }
}

/// Calls `visit(history, item)` with the ids of each good row of the sample.
template <class Visit>
void for_each_history(const pb::Input& input, const RowSample& sample, Visit visit) {
  const Schema schema = schema_of(input);
  if (!schema.history_slot || !schema.item_slot) return;
  for_each_sampled(input, Labels::kIgnored, sample, [&](const Record& record) {
    visit(record.ids_in(*schema.history_slot), record.ids_in(*schema.item_slot));
  });
}

/// Estimates how many items come before a user's last one, on average.
double usual_history_length(pb::Input input, const RowSample& sample) {
  const auto rows = static_cast<double>(sample.rows.size());
  if (input.has_history()) {
    size_t items = 0;
    for_each_history(input, sample, [&](auto history, auto /*item*/) { items += history.size(); });
    return static_cast<double>(items) / rows;
  }
  input.set_group(input.user());
  absl::flat_hash_set<uint64_t> users{0};
  for_each_sampled(input, Labels::kRequired, sample,
                   [&](const Record& record) { users.insert(record.group); });
  // A sample has only its share of each user's other events.
  return (rows / static_cast<double>(users.size()) - 1) * static_cast<double>(sample.rows_in_all) /
         rows;
}

/// Returns how often a stretch of four items occurs in the sample's histories, on average. It is
/// far above 1 if each of a user's events has a row that repeats the events before it.
double repeats_in(const pb::Input& input, const RowSample& sample) {
  constexpr size_t kStretch = 4;
  absl::flat_hash_set<uint64_t> distinct;
  uint64_t stretches = 0;
  for_each_history(input, sample, [&](std::span<const uint64_t> history, auto /*item*/) {
    for (; history.size() >= kStretch; history = history.subspan(1), ++stretches)
      distinct.insert(Random{history[0], history[1], history[2], history[3]}.next());
  });
  return distinct.empty() ? 1
                          : static_cast<double>(stretches) / static_cast<double>(distinct.size());
}

bool reads_history(const pb::Graph& graph) {
  return std::ranges::any_of(graph.layer(), [](const pb::Layer& layer) {
    return std::ranges::count(layer.input(), "@history") > 0;
  });
}

}  // namespace

void settle_roles(pb::Job& job) {
  pb::Input& input = *job.mutable_input();
  const std::string model = quote(job.graph().name());
  const bool ranks_items = LossNeeds(job.graph()).ranks_items;
  const auto refuse = [&](bool is_given, std::string_view flag) {
    if (!is_given) return;
    throw UsageError("{} does not apply to model {}\n  it is for {}", flag, model,
                     ranks_items ? "models that learn from labels, such as fm and din"
                                 : "the models that recommend items, retrieval and sasrec");
  };
  if ((ranks_items || reads_history(job.graph())) && !find_format(input.format()).is_table) {
    throw UsageError("model {} reads a table, and not {} files\n  use CSV, JSON lines or Parquet",
                     model, input.format());
  }
  if (input.has_label() && !input.labels().empty())
    throw UsageError("--label and --labels cannot be used together");
  if (!input.has_item() && (ranks_items || input.has_history())) input.set_item("item");
  if (!ranks_items) {
    if (reads_history(job.graph()) && !input.has_history())
      throw UsageError("model {} needs a history\n  pass --item COLUMN --history COLUMN", model);
    refuse(input.has_time(), "--time");
    refuse(!input.user_features().empty(), "--user-features");
    refuse(!input.item_features().empty(), "--item-features");
    return refuse(!job.past().empty(), "--past");
  }
  refuse(input.has_label() || !input.labels().empty(), "a label");
  refuse(!input.cross().empty(), "--cross");
  refuse(input.has_group(), "--group");
  refuse(job.min_count() > 1, "--min-count");
  if (input.has_history()) {
    if (!job.past().empty())
      throw UsageError("the rows have their own --history\n  leave out --past");
    return;
  }
  input.set_builds_history(true);
  if (!input.has_user()) input.set_user("user");
}

void warn_of_foreign_histories(const pb::Input& input, const RowSample& sample) {
  absl::flat_hash_set<uint64_t> items;
  absl::flat_hash_set<uint64_t> in_histories;
  for_each_history(input, sample, [&](auto history, auto item) {
    items.insert(item.begin(), item.end());
    if (in_histories.size() < 100'000) in_histories.insert(history.begin(), history.end());
  });
  const auto known = static_cast<size_t>(
      std::ranges::count_if(items, [&](uint64_t id) { return in_histories.contains(id); }));
  if (sample.rows.size() < 100 || 100 * known >= items.size()) return;
  spdlog::warn(
      "almost no item of column {} occurs in the histories of column {}\n  if something other than "
      "white space is between a history's items, pass it as --list-separator",
      quote(input.item()), quote(input.history()));
}

void suit_to_events(const RowSample& sample, const pb::Job& given, pb::Job& job) {
  constexpr double kMostEventsToTrain = 50e6;
  constexpr double kFewestUpdatesInPass = 16;
  if (sample.rows.empty()) return;
  const LossNeeds needs(job.graph());
  const auto rows = static_cast<double>(sample.rows_in_all);
  if (!given.has_passes()) {
    double passes = std::min<double>(job.passes(), kMostEventsToTrain / rows);
    if (needs.every_position && job.input().has_history())
      passes /= repeats_in(job.input(), sample);
    job.set_passes(
        std::min(job.passes(), std::max(static_cast<uint32_t>(std::lround(passes)), 2U)));
  }
  // The schedule ends only with the last pass, so the job is not stopped before it.
  if (!job.valid().empty() && !job.has_patience() && has_schedule(job))
    job.set_patience(job.passes());
  if (given.has_batch_size()) return;
  double size = job.batch_size();
  double records = rows;
  if (needs.every_position && needs.history_length > 0) {
    // The graph's batch size is for whole histories. Shorter ones need more to have as many events.
    const double length =
        std::clamp<double>(usual_history_length(job.input(), sample), 1, needs.history_length);
    size *= needs.history_length / length;
    if (job.input().builds_history()) records /= length;
  }
  job.set_batch_size(
      static_cast<uint32_t>(std::min(size, std::max(records / kFewestUpdatesInPass, 8.0))));
}

}  // namespace troupe
