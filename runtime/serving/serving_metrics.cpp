#include "runtime/serving/serving_metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace troupe {
namespace {

using SeriesLabels = std::vector<prometheus::ClientMetric::Label>;

class ServingSeries {
 public:
  /// A name that ends in "_total" is a counter, and any other is a gauge.
  template <class Number>
  void add(std::string_view name, const char* help, Number value, SeriesLabels labels) {
    using enum prometheus::MetricType;
    auto& metric = start(name, help, name.ends_with("_total") ? Counter : Gauge, std::move(labels));
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  prometheus::ClientMetric& start(std::string_view name, const char* help,
                                  prometheus::MetricType type, SeriesLabels labels) {
    prometheus::MetricFamily& family = families_[name];
    family.name = fmt::format("troupe_serve_{}", name);
    family.help = help;
    family.type = type;
    // Prometheus refuses a whole page that is not UTF-8.
    for (auto& label : labels) label.value = as_utf8(label.value);
    family.metric.emplace_back().label = std::move(labels);
    return family.metric.back();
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

void add_request_series(const std::string& model, const ModelMetrics::Totals& totals,
                        ServingSeries& series) {
  for (const auto& [status, count] : totals.requests) {
    if (model.empty() && count == 0) continue;
    const SeriesLabels labels{{"model", model}, {"code", std::to_string(status)}};
    series.add("requests_total", "Requests, by the status of their answer.", count, labels);
    if (status != 200) series.add("errors_total", "Requests that failed.", count, labels);
  }
}

void add_work_series(const std::string& model, const ModelMetrics::Totals& totals,
                     ServingSeries& series) {
  auto& histogram =
      series
          .start("request_seconds", "The time to compute an answer, without any wait for a turn.",
                 prometheus::MetricType::Histogram, {{"model", model}})
          .histogram;
  histogram.sample_sum = totals.seconds;
  for (size_t i = 0; i < totals.buckets.size(); ++i) {
    histogram.sample_count += totals.buckets[i];
    histogram.bucket.push_back({histogram.sample_count, i < ModelMetrics::kBounds.size()
                                                            ? ModelMetrics::kBounds[i]
                                                            : HUGE_VAL});
  }
  series.add("rows_total", "Rows that were scored.", totals.rows, {{"model", model}});
  for (const auto& [column, counts] : totals.columns) {
    if (counts.all == 0) continue;
    const SeriesLabels labels{{"model", model}, {"column", column}};
    series.add("values_total", "Categories and words that were looked up.", counts.all, labels);
    series.add("unknown_values_total", "Categories and words for which the model had no row.",
               counts.unknown, labels);
    series.add("unknown_share", "The share of unknown values since the server started.",
               static_cast<double>(counts.unknown) / static_cast<double>(counts.all), labels);
  }
}

void add_version_series(const std::string& model, const ServedModels::Status& status,
                        ServingSeries& series) {
  const SeriesLabels labels{{"model", model}};
  series.add("model_ready", "Whether a version is loaded.", status.version ? 1 : 0, labels);
  series.add("loads_total", "Versions that were loaded.", status.loads, labels);
  series.add("failed_loads_total", "Loads that failed.", status.failed_loads, labels);
  if (!status.version) return;
  series.add("model_info", "The version that answers requests.", 1,
             {{"model", model}, {"version", status.version->name}});
  series.add("model_age_seconds", "The time since that version was saved.",
             Seconds(std::chrono::system_clock::now() - status.version->saved_at).count(), labels);
}

}  // namespace

void ModelMetrics::add_request(int status, Seconds time) {
  const auto bucket = std::ranges::lower_bound(kBounds, time.count()) - kBounds.begin();
  const std::lock_guard lock(mutex_);
  ++totals_.requests[status];
  ++totals_.buckets[static_cast<size_t>(bucket)];
  totals_.seconds += time.count();
}

void ModelMetrics::add_values(const ModelKit& kit, size_t rows,
                              std::span<const ValueCounts> counts) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(shape_, kit.shape().number) != kit.shape().number) {
    slots_.clear();
    for (const std::string& column : kit.counted_columns())
      slots_.push_back(&totals_.columns[column]);
  }
  totals_.rows += rows;
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    slots_[slot]->all += counts[slot].all;
    slots_[slot]->unknown += counts[slot].unknown;
  }
}

ModelMetrics::Totals ModelMetrics::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

std::string serving_metrics_text(const ServedModels& models, const MetricsByModel& metrics,
                                 const ModelMetrics& unrouted, const HttpCounts& http) {
  ServingSeries series;
  for (const auto& [name, own] : metrics) {
    const ModelMetrics::Totals totals = own.totals();
    add_request_series(name, totals, series);
    add_work_series(name, totals, series);
    add_version_series(name, models.status(name), series);
  }
  add_request_series("", unrouted.totals(), series);
  series.add("open_connections", "Connections that are open.", http.open_connections, {});
  for (const HttpCounts::Refusals& refusals : http.refusals) {
    series.add(
        "refusals_total", "Requests that were refused before they reached a model.", refusals.count,
        {{"reason", std::string(refusals.reason)}, {"code", std::to_string(refusals.status)}});
  }
  return series.text();
}

}  // namespace troupe
