#include "apps/cli/status/server.hpp"

#include <spdlog/spdlog.h>

#include <atomic>
#include <map>
#include <thread>

#include "apps/cli/flags/cluster_flags.hpp"
#include "apps/cli/status/page.hpp"
#include "apps/cli/status/views.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/host/clock.hpp"
#include "runtime/http/http_server.hpp"
#include "runtime/net/link.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/net/own_name.hpp"
#include "runtime/net/tcp_transport.hpp"
#include "runtime/net/tls_context.hpp"

namespace troupe::cli {
namespace {

constexpr const char* kHealthRoute = "/healthz";
/// An open page asks for the status at least this often, even in a tab that is in the background.
constexpr Seconds kPageInterval{2.5};

/// Returns no files on loopback or with --insecure. Anywhere else, the server needs the cluster's
/// TLS.
Security status_security(const std::string& host, const Security& security) {
  if (is_loopback(host) || security.insecure) return {};
  if (make_tls_context(security)) return security;
  throw UsageError(
      "--http on {} would let other machines in\n  pass --tls-ca, --tls-cert and --tls-key, or "
      "--insecure on a network that you trust",
      host);
}

HttpLimits status_limits() {
  HttpLimits limits;
  limits.head_bytes = 64 << 10;
  limits.body_bytes = 0;
  limits.waiting_connections = 256;
  limits.connections = limits.waiting_connections + limits.waiting_requests;
  // A silent master holds each request for seconds, and those behind it should still learn why.
  limits.wait_time = std::chrono::minutes(2);
  limits.stop_time = std::chrono::milliseconds(200);
  return limits;
}

HttpResponse plain_text(int status, std::string text) {
  return {.status = status, .content_type = "text/plain", .body = std::move(text)};
}

class StatusServer {
 public:
  /// The host of `address` must be numeric.
  StatusServer(const Address& address, const Security& security, StatusSource source)
      : source_(std::move(source)),
        security_(status_security(address.host, security)),
        routes_(make_routes()),
        server_(settings_for(address)) {
    spdlog::info("the status page is at {}/", server_.url());
  }
  StatusServer(const StatusServer&) = delete;
  StatusServer& operator=(const StatusServer&) = delete;

  /// If a browser has the page open, this waits until it has had time to fetch the job's result.
  ~StatusServer() {
    if (has_signal() || clock_.now() > page_asked_.load() + 2 * kPageInterval) return;
    try {
      source_.health();
      std::this_thread::sleep_for(kPageInterval);
    } catch (const std::exception& exception) {
      spdlog::debug("the status page gets no last status: {}", exception.what());
    }
  }

 private:
  struct Route {
    const char* type = nullptr;
    HttpCost cost = HttpCost::kLarge;
    std::function<std::string()> content;
  };
  using Routes = std::map<std::string, Route>;

  Routes make_routes() const {
    Routes routes;
    for (const PageFile& file : page_files())
      routes[file.route] = {file.type, HttpCost::kTrivial,
                            [&file] { return std::string(file.text); }};
    routes["/status.json"] = {"application/json", HttpCost::kLarge,
                              [this] { return to_string(status_as_json(source_.health())); }};
    routes["/metrics"] = {"text/plain; version=0.0.4", HttpCost::kLarge, [this] {
                            return status_as_metrics(source_.health(), source_.only_node);
                          }};
    routes[kHealthRoute] = {"text/plain", HttpCost::kLarge, [this] {
                              source_.require_alive ? source_.require_alive()
                                                    : void(source_.health());
                              return "ok\n";
                            }};
    return routes;
  }

  HttpSettings settings_for(const Address& address) {
    return {.address = address,
            .security = security_,
            .address_flag = "--http",
            .workers = 8,
            .limits = status_limits(),
            .keeps_alive = false,
            .headers = {{"Content-Security-Policy", "default-src 'self'; img-src data:"},
                        {"X-Content-Type-Options", "nosniff"},
                        {"Cache-Control", "no-store"}},
            .make_handler = [this] { return std::bind_front(&StatusServer::answer, this); },
            .cost_of = std::bind_front(&StatusServer::cost_of, this)};
  }

  bool is_trusted(const HttpRequest& request) const {
    return security_.ca.empty() || request.has_certificate;
  }

  bool is_allowed(const HttpRequest& request) const {
    return request.path == kHealthRoute || is_trusted(request);
  }

  const Route* route_of(const HttpRequest& request) const {
    const auto found = routes_.find(request.path);
    return found == routes_.end() || request.method != "GET" ? nullptr : &found->second;
  }

  HttpCost cost_of(const HttpRequest& request) const {
    const Route* route = route_of(request);
    return route != nullptr && is_allowed(request) ? route->cost : HttpCost::kTrivial;
  }

  HttpResponse answer(const HttpRequest& request) {
    if (!is_allowed(request)) return plain_text(403, "a client certificate is required\n");
    if (request.has_parameter("page") && is_trusted(request)) page_asked_ = clock_.now();
    const Route* route = route_of(request);
    if (route == nullptr) return plain_text(404, "");
    try {
      return {.content_type = route->type, .body = route->content()};
    } catch (const std::exception& exception) {
      // The reason may name the cluster's machines, so a stranger does not get it.
      const std::string reason = is_trusted(request) ? ": " + explain(exception) : "";
      return plain_text(503, fmt::format("no answer{}\n", reason));
    }
  }

  StatusSource source_;
  Security security_;
  Routes routes_;
  SteadyClock clock_;
  /// When the page last asked for the status. Other clients do not count.
  std::atomic<Time> page_asked_ = Time::min();
  HttpServer server_;
};

}  // namespace

StatusSource status_of_master(Transport& transport, const Address& master) {
  return {[&transport, master] {
    const auto link = Link::dial(transport, master);
    auto status = link->ask<pb::ClusterStatus>(request_for_health());
    const bool answered = status.wait_for(std::chrono::seconds(3)) == std::future_status::ready;
    link->connection().close();
    if (!answered) throw Error("the master at {} is silent", master.text());
    return status.get();
  }};
}

Flag http_flag() {
  return {"--http", "HOST:PORT", "Serve a status page, /metrics and /healthz at this address"};
}

std::shared_ptr<void> serve_status(const Arguments& arguments, StatusSource source) {
  auto address = address_of(arguments, "--http");
  if (!address) return nullptr;
  const Security security = security_of(arguments);
  const bool may_leave_loopback = security.insecure || !security.ca.empty();
  address->host = may_leave_loopback && is_own_name_on_loopback(address->host)
                      ? kEveryInterface
                      : numeric_host(address->host);
  return std::make_shared<StatusServer>(*address, security, std::move(source));
}

}  // namespace troupe::cli
