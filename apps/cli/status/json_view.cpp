#include <absl/strings/ascii.h>

#include "apps/cli/status/views.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/job/stages/stream_stages.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe::cli {
namespace {

Json tree_as_json(const google::protobuf::RepeatedPtrField<pb::Supervised>& tree) {
  Json json = Json::array();
  for (const pb::Supervised& child : tree) {
    json.push_back({{"supervisor", child.supervisor()},
                    {"name", child.name()},
                    {"restarts", child.restarts()}});
    if (child.has_last_failure()) json.back()["last_failure"] = child.last_failure();
  }
  return json;
}

Json node_as_json(const NodeStatus& node) {
  const pb::NodeInfo& info = node.info();
  Json json{{"roles", role_names(info)},
            {"pid", info.pid()},
            {"host", info.host_name()},
            {"address", info.address()},
            {"state", node.state()}};
  if (has_role(info, pb::SHARD)) json["rank"] = info.rank();
  if (node.has_doing()) json["doing"] = node.doing();
  if (!node.has_vitals()) return json;
  const pb::Vitals& vitals = node.vitals();
  json.update({{"load", vitals.load()},
               {"cpu_seconds", vitals.cpu_seconds()},
               {"resident_bytes", vitals.resident_bytes()}});
  if (vitals.has_budget_bytes()) {
    json.update({{"budget_bytes", vitals.budget_bytes()},
                 {"rows_shed", vitals.rows_shed()},
                 {"rows_fetched", vitals.rows_fetched()}});
  }
  json["tree"] = tree_as_json(vitals.tree());
  return json;
}

Json stream_as_json(const pb::StreamStatus& stream) {
  const pb::StreamTotals& totals = stream.totals();
  Json json{{"idle", stream.idle()},
            {"lag_seconds", stream.lag_seconds()},
            {"waiting_files", stream.waiting_files()},
            {"waiting_bytes", stream.waiting_bytes()},
            {"waiting_offsets", stream.waiting_offsets()},
            {"version", totals.version()},
            {"published", totals.published()},
            {"held_back", totals.held_back()},
            {"holding_back", totals.is_holding_back()},
            {"bad_rows", stream.bad_rows()},
            {"skipped_tasks", totals.skipped_tasks()},
            {"changed_files", totals.changed_files()},
            {"lost_offsets", totals.lost_offsets()},
            {"unscored_records", totals.unscored_records()}};
  if (totals.recent().records() > 0) json["recent"] = to_json(totals.recent());
  if (stream.has_model_age_seconds()) json["model_age_seconds"] = stream.model_age_seconds();
  if (stream.has_pinned_version()) json["pinned_version"] = stream.pinned_version();
  if (!stream.source_failure().empty()) json["source_failure"] = stream.source_failure();
  return json;
}

Json job_as_json(const pb::ClusterStatus& status) {
  const pb::Status& job = status.job();
  Json json{{"model", status.model()},
            {"slots", std::vector(status.slots().begin(), status.slots().end())},
            {"pass", job.stage().pass()},
            {"passes", job.passes()},
            {"fraction_done", job.fraction_done()},
            {"records_per_second", std::llround(job.records_per_second())},
            {"bottleneck", bottleneck_name(job)},
            {"staleness", job.staleness()},
            {"threads", job.threads()},
            {"threads_in_use", job.threads_in_use()},
            {"stage", job.has_stream() ? stream_stage_name(job.stage()) : stage_name(job.stage())},
            {"stage_fraction_done", job.stage_fraction_done()},
            {"may_stop_early", job.may_stop_early()},
            {"seconds_without_progress", job.seconds_without_progress()}};
  if (job.has_seconds_left()) json["seconds_left"] = job.seconds_left();
  if (job.has_scores()) json["scores"] = to_json(job.scores());
  return json;
}

Json ended_job_as_json(const pb::EndedJob& job) {
  const pb::Summary& summary = job.summary();
  Json json{{"number", job.number()},
            {"outcome", outcome_name(job.outcome())},
            {"model", job.model()},
            {"seconds", job.seconds()},
            {"seconds_ago", job.seconds_ago()},
            {"records", summary.records_trained()},
            {"passes", summary.passes()},
            {"warnings", std::vector(job.warnings().begin(), job.warnings().end())}};
  if (summary.has_failure()) {
    json["failure"] = summary.failure();
    return json;
  }
  if (!job.output().empty()) json["output"] = job.output();
  json["model_digest"] = summary.model_digest();
  if (summary.has_train()) json["train"] = to_json(summary.train());
  if (summary.has_stream()) json["version"] = summary.stream().version();
  if (summary.has_valid() && !summary.has_stream()) json["best_pass"] = summary.best_pass();
  if (summary.has_valid()) json["valid"] = to_json(summary.valid());
  if (summary.has_test()) json["test"] = to_json(summary.test());
  return json;
}

/// Returns the one word that tells a person most about the cluster.
std::string condition_of(const pb::ClusterStatus& status) {
  if (status.state() == pb::ClusterStatus::RUNNING && status.job().stalled()) return "stalled";
  const pb::EndedJob* last = last_result(status);
  const bool lacks_nodes = status.state() == pb::ClusterStatus::WAITING;
  return last != nullptr && (!lacks_nodes || last->summary().has_failure())
             ? outcome_name(last->outcome())
             : state_name(status.state());
}

Json history_as_json(const pb::ClusterStatus& status) {
  Json json = Json::array();
  for (const pb::Sample& sample : status.history()) {
    Json& point = json.emplace_back(Json{{"seconds", sample.seconds()},
                                         {"records", sample.records_trained()},
                                         {"loss", sample.train().loss()},
                                         {"pass", sample.pass()}});
    if (sample.train().has_auc()) point["auc"] = sample.train().auc();
    if (sample.has_valid()) point["valid_loss"] = sample.valid().loss();
    if (sample.valid().has_auc()) point["valid_auc"] = sample.valid().auc();
    if (sample.valid().has_ndcg_at_10()) {
      point["valid_recall_at_10"] = sample.valid().recall_at_10();
      point["valid_ndcg_at_10"] = sample.valid().ndcg_at_10();
    }
  }
  return json;
}

}  // namespace

std::vector<const NodeStatus*> nodes_in_order(const pb::ClusterStatus& status) {
  std::vector<const NodeStatus*> nodes(status.nodes().pointer_begin(),
                                       status.nodes().pointer_end());
  std::ranges::sort(nodes, {}, [](const NodeStatus* node) {
    const pb::NodeInfo& info = node->info();
    return std::tuple(!has_role(info, pb::MASTER), !has_role(info, pb::SHARD), info.rank(),
                      info.host_name(), info.pid());
  });
  return nodes;
}

std::string outcome_name(pb::EndedJob::Outcome outcome) {
  return absl::AsciiStrToLower(pb::EndedJob::Outcome_Name(outcome));
}

const pb::EndedJob* last_result(const pb::ClusterStatus& status) {
  return status.has_job_number() || status.recent_jobs().empty() ? nullptr : &status.recent_jobs(0);
}

Json status_as_json(const pb::ClusterStatus& status) {
  Json json{{"state", state_name(status.state())},
            {"doing", status.job().doing()},
            {"records_trained", status.job().records_trained()},
            {"queued_jobs", status.queued_jobs()},
            {"shards", status.shards()},
            {"recoveries", status.recoveries()},
            {"reports", status.reports()},
            {"condition", condition_of(status)}};
  if (status.has_job_number()) json["job"] = status.job_number();
  if (status.job().has_stage()) json.update(job_as_json(status));
  if (status.job().has_stream()) json["stream"] = stream_as_json(status.job().stream());
  if (status.has_checkpoint()) {
    json["checkpoint"] = {{"seconds_ago", status.checkpoint().seconds_ago()},
                          {"records", status.checkpoint().records_trained()},
                          {"bytes", status.checkpoint().bytes()}};
  }
  json.update({{"nodes", Json::array()}, {"departures", Json::array()}});
  for (const NodeStatus* node : nodes_in_order(status))
    json["nodes"].push_back(node_as_json(*node));
  for (const auto& gone : status.departures()) {
    json["departures"].push_back(
        {{"node", gone.node()}, {"reason", gone.reason()}, {"seconds_ago", gone.seconds_ago()}});
  }
  json["processes"] = tree_as_json(status.processes());
  json["history"] = history_as_json(status);
  json["recent_jobs"] = Json::array();
  for (const pb::EndedJob& job : status.recent_jobs())
    json["recent_jobs"].push_back(ended_job_as_json(job));
  json["ended_jobs"] = {{"finished", status.jobs_finished()},
                        {"failed", status.jobs_failed()},
                        {"cancelled", status.jobs_cancelled()}};
  return json;
}

}  // namespace troupe::cli
