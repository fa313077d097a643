#include "apps/cli/status/views.hpp"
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
            {"threads_in_use", job.threads_in_use()}};
  if (job.has_seconds_left()) json["seconds_left"] = job.seconds_left();
  if (job.has_scores()) json["scores"] = to_json(job.scores());
  return json;
}

Json history_as_json(const pb::ClusterStatus& status) {
  Json json = Json::array();
  for (const pb::Sample& sample : status.history()) {
    Json& point = json.emplace_back(Json{{"seconds", sample.seconds()},
                                         {"records", sample.records_trained()},
                                         {"loss", sample.train().loss()}});
    if (sample.train().has_auc()) point["auc"] = sample.train().auc();
    if (sample.has_valid()) point["valid_loss"] = sample.valid().loss();
    if (sample.valid().has_auc()) point["valid_auc"] = sample.valid().auc();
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

Json status_as_json(const pb::ClusterStatus& status) {
  Json json{{"state", state_name(status.state())},
            {"doing", status.job().doing()},
            {"records_trained", status.job().records_trained()},
            {"queued_jobs", status.queued_jobs()},
            {"shards", status.shards()},
            {"recoveries", status.recoveries()},
            {"reports", status.reports()}};
  if (status.has_job_number()) json["job"] = status.job_number();
  if (status.job().has_stage()) json.update(job_as_json(status));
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
  return json;
}

}  // namespace troupe::cli
