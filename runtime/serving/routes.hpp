#pragma once

#include "runtime/serving/serving_metrics.hpp"

namespace troupe {

struct RouteSettings {
  /// troupe's own version.
  std::string version = {};
  /// Whether every route but those for health needs a client certificate.
  bool needs_certificate = false;
  std::function<HttpCounts()> http_counts = [] { return HttpCounts(); };
};

/// Answers every request of `troupe serve`. Thread-safe.
class ServingRoutes {
 public:
  /// `models` must prepare its versions with `version_preparer`.
  ServingRoutes(std::shared_ptr<const ServedModels> models, const Clock& clock,
                RouteSettings settings);

  HttpResponse answer(const HttpRequest& request);
  /// Answers the requests for scores that ask the same model, with one batch for all their rows.
  /// It leaves the others unanswered, and also those whose batch has a bad request.
  void answer_together(std::span<HttpTurn> turns);
  static HttpCost cost_of(const HttpRequest& request);

 private:
  HttpResponse answer_readiness() const;
  /// Returns nothing unless the path is one that names no model.
  std::optional<HttpResponse> answer_about_server(std::string_view path) const;
  HttpResponse answer_about_model(const HttpRequest& request);
  /// The requests must all have the same path.
  void answer_alike(std::span<HttpTurn* const> turns);
  HttpResponse refuse(int status, std::string_view message);

  std::shared_ptr<const ServedModels> models_;
  const Clock& clock_;
  RouteSettings settings_;
  MetricsByModel metrics_;
  ModelMetrics unrouted_;
};

}  // namespace troupe
