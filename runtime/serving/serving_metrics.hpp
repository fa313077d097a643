#pragma once

#include <array>
#include <map>
#include <mutex>

#include "runtime/host/clock.hpp"
#include "runtime/http/http_server.hpp"
#include "runtime/serving/model_kit.hpp"

namespace troupe {

/// Counts the requests that ask one model to compute something, over all its versions. Thread-safe.
class ModelMetrics {
 public:
  /// The upper bounds of the latency histogram's buckets, in seconds.
  static constexpr std::array kBounds{25e-6, 5e-5,  1e-4, 25e-5, 5e-4, 1e-3, 25e-4, 5e-3,
                                      0.01,  0.025, 0.05, 0.1,   0.25, 0.5,  1.0,   5.0};

  struct Totals {
    /// The requests by the status of their answer.
    std::map<int, uint64_t> requests = {{200, 0}, {400, 0}, {500, 0}, {503, 0}};
    /// The last bucket is for requests that took longer than any bound.
    std::array<uint64_t, kBounds.size() + 1> buckets{};
    double seconds = 0;
    uint64_t rows = 0;
    std::map<std::string, ValueCounts> columns = {};
  };

  void add_request(int status, Seconds time);
  /// `counts` come from a scorer of `kit`.
  void add_values(const ModelKit& kit, size_t rows, std::span<const ValueCounts> counts);
  Totals totals() const;

 private:
  mutable std::mutex mutex_;
  Totals totals_;
  /// The entries of `totals_.columns` for the slots of the shape that was counted last.
  uint64_t shape_ = 0;
  std::vector<ValueCounts*> slots_;
};

using MetricsByModel = std::map<std::string, ModelMetrics, std::less<>>;

/// Returns all the server's metrics in Prometheus's text format. `unrouted` counts the requests
/// that named no model or route that the server has.
std::string serving_metrics_text(const ServedModels& models, const MetricsByModel& metrics,
                                 const ModelMetrics& unrouted, const HttpCounts& http);

}  // namespace troupe
