#include "apps/cli/status/server.hpp"

#include <httplib.h>
#include <spdlog/spdlog.h>

#include <semaphore>

#include "apps/cli/flags/cluster_flags.hpp"
#include "apps/cli/status/page.hpp"
#include "apps/cli/status/views.hpp"
#include "runtime/host/descriptor.hpp"
#include "runtime/net/link.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/net/tcp_transport.hpp"
#include "runtime/net/tls_context.hpp"

namespace troupe::cli {
namespace {

/// A thread pool that limits how many connections may wait. httplib's own queue has no limit, and
/// each entry holds a socket open.
class BoundedPool final : public httplib::ThreadPool {
 public:
  BoundedPool() : ThreadPool(8) {}
  void enqueue(std::function<void()> connection) override {
    room_.acquire();
    ThreadPool::enqueue([this, connection = std::move(connection)] {
      connection();
      room_.release();
    });
  }

 private:
  std::counting_semaphore<> room_{64};
};

/// Returns a plain server on loopback or with --insecure. Anywhere else, the server requires the
/// cluster's mutual TLS.
std::unique_ptr<httplib::Server> server_for(const std::string& host, const Security& security) {
  if (is_loopback(host) || security.insecure) return std::make_unique<httplib::Server>();
  if (!make_tls_context(security)) {
    throw UsageError(
        "--http on {} would let other machines in\n  pass --tls-ca, --tls-cert and --tls-key, or "
        "--insecure on a network that you trust",
        host);
  }
  return std::make_unique<httplib::SSLServer>(security.certificate.c_str(), security.key.c_str(),
                                              security.ca.c_str());
}

class StatusServer {
 public:
  StatusServer(Address address, const Security& security, StatusSource source)
      : source_(std::move(source)) {
    address.host = numeric_host(address.host);
    server_ = server_for(address.host, security);
    configure();
    add_routes();
    const int port = address.port == 0 ? server_->bind_to_any_port(address.host)
                     : server_->bind_to_port(address.host, address.port) ? address.port
                                                                         : -1;
    if (port < 0) {
      throw Error("cannot listen on {}: {}\n  choose another with --http", address.text(),
                  describe_errno());
    }
    address.port = static_cast<uint16_t>(port);
    listening_ = std::async(std::launch::async, [this] { server_->listen_after_bind(); });
    const bool secure = dynamic_cast<httplib::SSLServer*>(server_.get()) != nullptr;
    spdlog::info("the status page is at http{}://{}/", secure ? "s" : "", address.text());
  }
  StatusServer(const StatusServer&) = delete;
  StatusServer& operator=(const StatusServer&) = delete;

  /// Waits for the server to be running, and then stops it once. httplib ignores a `stop` that
  /// comes before the server runs, and treats a second one as an error.
  ~StatusServer() {
    using std::chrono::milliseconds;
    while (!server_->is_running() &&
           listening_.wait_for(milliseconds(1)) != std::future_status::ready) {
    }
    server_->stop();
    listening_.wait();
  }

 private:
  void configure() {
    server_->new_task_queue = [] { return new BoundedPool; };
    // httplib's default options would share a busy port with the process that holds it.
    server_->set_socket_options([](socket_t socket) {
      const int yes = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server_->set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_payload_max_length(0);
    server_->set_read_timeout(2).set_write_timeout(2);
    server_->set_default_headers({{"Content-Security-Policy", "default-src 'self'; img-src data:"},
                                  {"X-Content-Type-Options", "nosniff"},
                                  {"Cache-Control", "no-store"}});
  }

  void route(const char* path, const char* type, const std::function<std::string()>& content) {
    server_->Get(path, [=](const httplib::Request& /*request*/, httplib::Response& response) {
      try {
        response.set_content(content(), type);
      } catch (const Error& error) {
        response.status = 503;
        response.set_content(fmt::format("no answer: {}\n", error.what()), "text/plain");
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
    route("/healthz", "text/plain", [this] {
      source_.require_alive ? source_.require_alive() : void(source_.health());
      return "ok\n";
    });
  }

  StatusSource source_;
  std::unique_ptr<httplib::Server> server_;
  std::future<void> listening_;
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
  const auto address = address_of(arguments, "--http");
  if (!address) return nullptr;
  return std::make_shared<StatusServer>(*address, security_of(arguments), std::move(source));
}

}  // namespace troupe::cli
