#include "apps/cli/status/server.hpp"

#include <spdlog/spdlog.h>

#include <atomic>
#include <thread>

#include "apps/cli/flags/cluster_flags.hpp"
#include "apps/cli/status/http_server.hpp"
#include "apps/cli/status/page.hpp"
#include "apps/cli/status/views.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/host/clock.hpp"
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

/// Returns null on loopback or with --insecure. Anywhere else, the server needs the cluster's TLS.
TlsContext tls_for(const std::string& host, const Security& security) {
  if (is_loopback(host) || security.insecure) return {nullptr, SSL_CTX_free};
  if (TlsContext tls = make_tls_context(security)) return tls;
  throw UsageError(
      "--http on {} would let other machines in\n  pass --tls-ca, --tls-cert and --tls-key, or "
      "--insecure on a network that you trust",
      host);
}

class StatusServer {
 public:
  /// The host of `address` must be numeric.
  StatusServer(Address address, const Security& security, StatusSource source)
      : source_(std::move(source)), server_(tls_for(address.host, security)) {
    configure();
    add_routes();
    address.port = server_.start(address);
    spdlog::info("the status page is at http{}://{}/", server_.has_tls() ? "s" : "",
                 address.text());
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
  void configure() {
    server_.set_default_headers({{"Content-Security-Policy", "default-src 'self'; img-src data:"},
                                 {"X-Content-Type-Options", "nosniff"},
                                 {"Cache-Control", "no-store"}});
    server_.set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
          if (request.has_param("page") && server_.is_trusted(request)) page_asked_ = clock_.now();
          if (request.path == kHealthRoute || server_.is_trusted(request))
            return httplib::Server::HandlerResponse::Unhandled;
          response.status = 403;
          response.set_content("a client certificate is required\n", "text/plain");
          return httplib::Server::HandlerResponse::Handled;
        });
  }

  void route(const char* path, const char* type, const std::function<std::string()>& content) {
    server_.Get(path, [=, this](const httplib::Request& request, httplib::Response& response) {
      try {
        response.set_content(content(), type);
      } catch (const std::exception& exception) {
        response.status = 503;
        // The reason may name the cluster's machines, so a stranger does not get it.
        const std::string reason = server_.is_trusted(request) ? ": " + explain(exception) : "";
        response.set_content(fmt::format("no answer{}\n", reason), "text/plain");
      }
    });
  }

  void add_routes() {
    for (const PageFile& file : page_files()) {
      route(file.route, file.type, [&file] { return std::string(file.text); });
    }
    route("/status.json", "application/json",
          [this] { return to_string(status_as_json(source_.health())); });
    route("/metrics", "text/plain; version=0.0.4",
          [this] { return status_as_metrics(source_.health(), source_.only_node); });
    route(kHealthRoute, "text/plain", [this] {
      source_.require_alive ? source_.require_alive() : void(source_.health());
      return "ok\n";
    });
  }

  StatusSource source_;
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
