#include <fmt/format.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "apps/cli/status/views.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe::cli {
namespace {

using MetricLabels = std::vector<prometheus::ClientMetric::Label>;

class Series {
 public:
  /// Adds one value to the series `name`. By Prometheus's convention, a name that ends in "_total"
  /// is a counter, and any other is a gauge.
  template <class Number>
  void add(std::string_view name, std::string help, Number value, MetricLabels labels = {}) {
    prometheus::MetricFamily& family = families_[name];
    family.name = fmt::format("troupe_{}", name);
    family.help = std::move(help);
    family.type =
        name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  std::string text() const {
    std::vector<prometheus::MetricFamily> all;
    all.reserve(families_.size());
    for (const auto& [name, family] : families_) all.push_back(family);
    return prometheus::TextSerializer().Serialize(all);
  }

 private:
  std::map<std::string_view, prometheus::MetricFamily> families_;
};

void add_running_job_series(const pb::Status& job, Series& series) {
  series.add("job_pass", "The job's current pass over the data, counted from 1.",
             job.stage().pass());
  if (!job.has_stream()) {
    series.add("job_progress_ratio",
               "The fraction of the job that is done, over all of its passes.",
               job.fraction_done());
  }
  series.add("job_records_per_second", "The job's speed in the current pass so far.",
             job.records_per_second());
  series.add("job_staleness",
             "The mean number of other updates between a batch's pull and its push.",
             job.staleness());
  series.add("job_threads", "The threads of all the job's trainers.", job.threads());
  series.add("job_threads_in_use",
             "The threads that may work now. The number grows as training settles.",
             job.threads_in_use());
  if (job.has_seconds_left())
    series.add("job_remaining_seconds", "The estimated time until the job finishes.",
               job.seconds_left());
  if (job.has_scores())
    series.add("job_loss", "The mean loss in the current pass so far.", job.scores().loss());
  if (job.scores().has_auc())
    series.add("job_auc", "The AUC in the current pass so far.", job.scores().auc());
  for (const pb::Role role : {pb::MASTER, pb::SHARD, pb::FEEDER, pb::TRAINER}) {
    series.add("job_bottleneck",
               "1 for the role that limits the job's speed, and 0 for the others.",
               job.has_bottleneck() && job.bottleneck() == role, {{"role", role_name(role)}});
  }
}

void add_stream_series(const pb::StreamStatus& stream, Series& series) {
  const pb::StreamTotals& totals = stream.totals();
  series.add("stream_lag_seconds",
             "How long ago the job first saw the oldest input that it has not trained yet.",
             stream.lag_seconds());
  series.add("stream_waiting_files", "The number of files that no round has taken yet.",
             stream.waiting_files());
  series.add("stream_waiting_bytes", "The size of the files that no round has taken yet.",
             stream.waiting_bytes());
  series.add("stream_waiting_offsets", "The number of Kafka offsets that no round has taken yet.",
             stream.waiting_offsets());
  series.add("stream_source_failing", "1 if the last look at the source failed.",
             !stream.source_failure().empty());
  if (stream.has_model_age_seconds()) {
    series.add("stream_model_age_seconds", "The age of the model that a following server gets.",
               stream.model_age_seconds());
  }
  if (totals.recent().has_loss()) {
    series.add("stream_recent_loss",
               "The mean loss of the latest records, each scored before it was learnt.",
               totals.recent().loss());
  }
  if (totals.recent().has_auc()) {
    series.add("stream_recent_auc",
               "The AUC of the latest records, each scored before it was learnt.",
               totals.recent().auc());
  }
  series.add("stream_holding_back", "1 if the latest model was held back for its validation loss.",
             totals.is_holding_back());
  series.add("stream_held_back_total", "The number of models that were held back.",
             totals.held_back());
  series.add("stream_published_total", "The number of models that were published.",
             totals.published());
  series.add("stream_skipped_tasks_total",
             "The number of tasks that were skipped because they could not be read.",
             totals.skipped_tasks());
  series.add("stream_changed_files_total",
             "The number of files that changed after they were taken.", totals.changed_files());
  series.add("stream_lost_offsets_total",
             "The number of offsets that Kafka dropped before a round took them.",
             totals.lost_offsets());
  series.add("stream_unscored_records_total",
             "The number of records that were replayed after a recovery, and so were not scored.",
             totals.unscored_records());
  series.add("stream_bad_rows_total", "The number of bad rows that were set aside.",
             stream.bad_rows());
}

void add_job_series(const pb::ClusterStatus& status, Series& series) {
  const pb::Status& job = status.job();
  for (const auto state :
       {pb::ClusterStatus::IDLE, pb::ClusterStatus::WAITING, pb::ClusterStatus::RUNNING}) {
    series.add("state", "1 for the state that the cluster is in, and 0 for the others.",
               status.state() == state, {{"state", state_name(state)}});
  }
  series.add("jobs_queued", "The number of jobs that are waiting in the queue.",
             status.queued_jobs());
  series.add("last_job_failed", "1 if the job that ended last failed or was cancelled.",
             status.last_job_failed());
  series.add("jobs_finished_total", "The number of jobs that have finished.",
             status.jobs_finished());
  series.add("jobs_failed_total",
             "The number of jobs that have failed, without the cancelled ones.",
             status.jobs_failed());
  series.add("jobs_cancelled_total", "The number of jobs that were cancelled.",
             status.jobs_cancelled());
  if (status.has_job_number()) {
    series.add("job_without_progress_seconds", "The time since the job last made progress.",
               job.seconds_without_progress());
  }
  series.add("nodes", "The number of nodes in the cluster.", status.nodes_size());
  series.add("node_departures_total",
             "The number of nodes that have left the cluster or were lost.", status.departed());
  series.add("reports_total",
             "The number of reports of finished batches that the master has received.",
             status.reports());
  series.add("job_records_trained",
             "The number of records that the job has trained. It falls when the job goes back to a "
             "checkpoint.",
             job.records_trained());
  series.add("job_recoveries", "How many times the job has gone back to a checkpoint.",
             status.recoveries());
  for (const pb::Supervised& process : status.processes()) {
    series.add("process_restarts_total", "How many times troupe launch has restarted the process.",
               process.restarts(), {{"process", process.name()}});
  }
  if (status.has_checkpoint()) {
    series.add("checkpoint_age_seconds", "The time since the last checkpoint was committed.",
               status.checkpoint().seconds_ago());
    series.add("checkpoint_bytes", "The size of the last checkpoint's files.",
               status.checkpoint().bytes());
  }
  if (status.state() == pb::ClusterStatus::RUNNING) add_running_job_series(job, series);
  if (job.has_stream()) add_stream_series(job.stream(), series);
}

void add_node_series(const NodeStatus& node, Series& series) {
  const pb::Vitals& vitals = node.vitals();
  const MetricLabels own{{"address", node.info().address()},
                         {"roles", fmt::to_string(fmt::join(role_names(node.info()), ","))}};
  series.add("node_cpu_seconds_total", "The user and system CPU time of the node's process.",
             vitals.cpu_seconds(), own);
  series.add("node_resident_bytes", "The resident memory of the node's process.",
             vitals.resident_bytes(), own);
  if (vitals.has_budget_bytes()) {
    series.add("node_budget_bytes", "The node's memory budget, as set by --memory.",
               vitals.budget_bytes(), own);
    series.add("node_rows_shed_total", "The number of model rows that the node has moved to disk.",
               vitals.rows_shed(), own);
    series.add("node_rows_fetched_total",
               "The number of model rows that the node has read back from disk.",
               vitals.rows_fetched(), own);
  }
  for (const pb::Supervised& child : vitals.tree()) {
    series.add("actor_restarts_total", "How many times the supervised actor has failed.",
               child.restarts(),
               {own[0], own[1], {"actor", child.name()}, {"supervisor", child.supervisor()}});
  }
}

}  // namespace

std::string status_as_metrics(const pb::ClusterStatus& status, const std::string& only) {
  Series series;
  if (only.empty()) add_job_series(status, series);
  for (const NodeStatus& node : status.nodes()) {
    if (node.has_vitals() && (only.empty() || node.info().address() == only))
      add_node_series(node, series);
  }
  return series.text();
}

}  // namespace troupe::cli
