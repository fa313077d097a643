#include "runtime/serving/routes.hpp"

#include <spdlog/spdlog.h>

#include "runtime/serving/json_text.hpp"
#include "runtime/serving/model_answers.hpp"
#include "runtime/serving/try_page.hpp"

namespace troupe {
namespace {

constexpr const char* kVersionHeader = "Troupe-Model-Version";

/// A route is its start, a model's name, perhaps /versions/V, and its end.
struct ModelRoute {
  std::string_view method;
  std::string_view start;
  std::string_view end;
  HttpResponse (*answer)(const ModelCall&) = nullptr;
};

constexpr std::array kModelRoutes{
    ModelRoute{"POST", "/v1/models/", ":predict", answer_scores},
    ModelRoute{"POST", "/v2/models/", "/infer", answer_scores},
    ModelRoute{"POST", "/v1/models/", ":recommend", answer_recommend},
    ModelRoute{"POST", "/v1/models/", ":neighbours", answer_neighbours},
    ModelRoute{"GET", "/v2/models/", "/ready", answer_ready},
    ModelRoute{"GET", "/v1/models/", "", answer_status},
    ModelRoute{"GET", "/v2/models/", "", answer_metadata}};

struct ModelPath {
  const ModelRoute* route = nullptr;
  std::string_view name = {};
  std::string_view version = {};
};

ModelPath parse_model_path(std::string_view path) {
  constexpr std::string_view kVersions = "/versions/";
  for (const ModelRoute& route : kModelRoutes) {
    if (!path.starts_with(route.start)) continue;
    std::string_view middle = path.substr(route.start.size());
    if (!middle.ends_with(route.end)) continue;
    middle.remove_suffix(route.end.size());
    const std::string_view name = middle.substr(0, middle.find('/'));
    middle.remove_prefix(name.size());
    if (middle.empty()) return {&route, name};
    if (middle.starts_with(kVersions)) return {&route, name, middle.substr(kVersions.size())};
  }
  return {};
}

HttpResponse allowing_only(std::string_view method, HttpResponse refusal) {
  refusal.headers.emplace_back("Allow", method);
  return refusal;
}

HttpResponse answer_with_version(const ModelPath& path, const ModelCall& call) {
  if (!path.version.empty() && path.version != call.version.name) {
    return http_error(404, fmt::format("model {} is at version {}, and not {}", quote(path.name),
                                       call.version.name, quote(path.version)));
  }
  try {
    return path.route->answer(call);
  } catch (const Error& error) {
    return http_error(400, error.what());
  } catch (const std::exception& exception) {
    return http_error(500, exception.what());
  }
}

}  // namespace

ServingRoutes::ServingRoutes(std::shared_ptr<const ServedModels> models, const Clock& clock,
                             RouteSettings settings)
    : models_(std::move(models)), clock_(clock), settings_(std::move(settings)) {
  for (const ModelSource& source : models_->sources()) metrics_.try_emplace(source.name);
}

HttpCost ServingRoutes::cost_of(const HttpRequest& request) {
  if (request.method == "GET") return HttpCost::kTrivial;
  const bool is_large = request.body.size() > HttpLimits().small_body_bytes ||
                        request.path.ends_with(":recommend") ||
                        request.path.ends_with(":neighbours");
  return is_large ? HttpCost::kLarge : HttpCost::kSmall;
}

HttpResponse ServingRoutes::answer(const HttpRequest& request) {
  const bool is_get = request.method == "GET";
  if (is_get && request.path == "/v2/health/live") return {.body = "{\"live\":true}\n"};
  if (is_get && request.path == "/v2/health/ready") return answer_readiness();
  if (settings_.needs_certificate && !request.has_certificate)
    return refuse(403, "a client certificate is required");
  if (auto response = is_get ? answer_about_server(request.path) : std::nullopt)
    return std::move(*response);
  return answer_about_model(request);
}

HttpResponse ServingRoutes::answer_readiness() const {
  // This route needs no certificate, so it does not name the models.
  const auto is_loaded = [&](const ModelSource& source) {
    return models_->current(source.name) != nullptr;
  };
  if (std::ranges::all_of(models_->sources(), is_loaded)) return {.body = "{\"ready\":true}\n"};
  return {.status = 503,
          .body = R"({"ready":false,"error":"a model is not loaded yet; see /v1/models/NAME"})"
                  "\n"};
}

std::optional<HttpResponse> ServingRoutes::answer_about_server(std::string_view path) const {
  if (path == "/metrics") {
    return HttpResponse{
        .content_type = "text/plain; version=0.0.4",
        .body = serving_metrics_text(*models_, metrics_, unrouted_, settings_.http_counts())};
  }
  if (path == "/v2" || path == "/v2/") {
    return HttpResponse{
        .body =
            fmt::format(R"({{"name":"troupe","version":{},"extensions":["binary_tensor_data"]}})"
                        "\n",
                        json_string(settings_.version))};
  }
  if (path == "/v1/models") {
    const auto as_name = [](const ModelSource& source) { return json_string(source.name); };
    return HttpResponse{.body = R"({"models":)" + json_array(models_->sources(), as_name) + "}\n"};
  }
  const auto files = try_page_files();
  const auto file = std::ranges::find(files, path, &TryPageFile::route);
  if (file == files.end()) return std::nullopt;
  return HttpResponse{.content_type = file->type,
                      .headers = {{"Content-Security-Policy",
                                   "default-src 'self'; img-src data:; frame-ancestors 'none'"},
                                  {"X-Content-Type-Options", "nosniff"},
                                  {"Cache-Control", "no-store"}},
                      .body = std::string(file->text)};
}

HttpResponse ServingRoutes::answer_about_model(const HttpRequest& request) {
  const ModelPath path = parse_model_path(request.path);
  if (path.route == nullptr)
    return refuse(404,
                  fmt::format("there is no route to {} {}", request.method, quote(request.path)));
  const auto metrics = metrics_.find(path.name);
  if (metrics == metrics_.end())
    return refuse(404,
                  fmt::format("there is no model {}\n  /v1/models lists them", quote(path.name)));
  const std::string_view method = path.route->method;
  if (request.method != method)
    return allowing_only(method, refuse(405, fmt::format("this route takes only {}", method)));

  const Time start = clock_.now();
  HttpResponse response;
  if (const auto version = models_->current(path.name)) {
    response = answer_with_version(path, {request, path.name, *version, metrics->second});
    response.headers.emplace_back(kVersionHeader, version->name);
  } else {
    const std::string reason = models_->status(path.name).error;
    const std::string message = fmt::format("model {} is not loaded yet{}{}", quote(path.name),
                                            reason.empty() ? "" : ": ", reason);
    response = {.status = 503,
                .body = fmt::format("{{\"name\":{},\"ready\":false,\"error\":{}}}\n",
                                    json_string(path.name), json_string(message))};
  }
  if (method == "POST") metrics->second.add_request(response.status, clock_.now() - start);
  return response;
}

void ServingRoutes::answer_together(std::span<HttpTurn> turns) {
  std::map<std::string_view, std::vector<HttpTurn*>> by_path;
  for (HttpTurn& turn : turns) {
    const HttpRequest& request = *turn.request;
    if (request.method == "POST" && (request.has_certificate || !settings_.needs_certificate))
      by_path[request.path].push_back(&turn);
  }
  for (const auto& [path, alike] : by_path) {
    if (alike.size() > 1) answer_alike(alike);
  }
}

void ServingRoutes::answer_alike(std::span<HttpTurn* const> turns) {
  const HttpRequest& first = *turns[0]->request;
  const ModelPath path = parse_model_path(first.path);
  const auto metrics = metrics_.find(path.name);
  if (path.route == nullptr || metrics == metrics_.end() || path.route->answer != answer_scores)
    return;
  const auto version = models_->current(path.name);
  if (!version || !(path.version.empty() || path.version == version->name)) return;
  const Time start = clock_.now();
  try {
    answer_scores_together({first, path.name, *version, metrics->second}, turns);
  } catch (const std::exception& exception) {
    // Each request is then answered alone, so only the one that is to blame gets the error.
    spdlog::debug("{} requests are answered one by one: {}", turns.size(), exception.what());
  }
  const Seconds time = clock_.now() - start;
  for (HttpTurn* turn : turns) {
    if (!turn->response) continue;
    turn->response->headers.emplace_back(kVersionHeader, version->name);
    metrics->second.add_request(turn->response->status, time);
  }
}

HttpResponse ServingRoutes::refuse(int status, std::string_view message) {
  unrouted_.add_request(status, {});
  return http_error(status, message);
}

}  // namespace troupe
