// An asynchronous HTTP/1.1 server, which carries the status page and `troupe serve`. It knows no
// routes. A connection costs no thread, has at most one request in progress, and is closed if it is
// slow. Everything that a client can make the server hold is bounded by `HttpLimits`.

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>

#include "runtime/http/http_message.hpp"
#include "runtime/net/address.hpp"
#include "runtime/net/security.hpp"

namespace troupe {

struct HttpLimits {
  /// The request line and the headers together.
  uint32_t head_bytes = 16 << 10;
  size_t body_bytes = 16 << 20;
  /// All large bodies in memory together, of requests and of answers that are being sent. A request
  /// whose body or answer does not fit gets a 503.
  size_t all_body_bytes = 256 << 20;
  /// A body up to this size is small. It is never refused for want of memory.
  size_t small_body_bytes = 16 << 10;
  /// One more connection closes the one that has waited longest for the head of a request. If all
  /// have a request in progress, the new one gets a 503.
  size_t connections = 10'000;
  /// How many of one thread's connections may be waiting for the head of a request.
  size_t waiting_connections = 10'000;
  /// How many costly requests may wait for a worker.
  size_t waiting_requests = 256;
  /// A request that has waited this long for its turn gets a 503. New requests get one at once
  /// while the oldest has waited more than half as long.
  std::chrono::milliseconds wait_time{2'000};
  /// For a request's head, from its first byte. For the first request, it runs from the start of
  /// the connection, and includes the TLS handshake.
  std::chrono::milliseconds head_time{10'000};
  /// For a request's whole body.
  std::chrono::milliseconds body_time{30'000};
  /// For the client to take a whole answer.
  std::chrono::milliseconds write_time{30'000};
  /// Between an answer and the next request.
  std::chrono::milliseconds idle_time{75'000};
  /// How long `stop` waits for the requests in flight.
  std::chrono::milliseconds stop_time{10'000};
};

/// How much work a request is. That decides where its handler runs.
enum class HttpCost {
  /// Next to none, as for a health check. It runs at once, and is never refused for overload.
  kTrivial,
  /// About a millisecond at most. It takes its turn on the thread that holds its connection.
  kSmall,
  /// More than that, or it may block. It waits for a worker thread.
  kLarge,
};

/// Answers one request. If it throws, the client gets a 500.
using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

struct HttpSettings {
  /// The host must be numeric. Port 0 picks a free one.
  Address address = {};
  /// With a certificate and a key, the server speaks only TLS, of version 1.2 or later. With an
  /// authority too, it asks clients for a certificate. One that does not verify fails the
  /// handshake, but a client may show none, so that health checks get in. Handlers must then look
  /// at `HttpRequest::has_certificate`. The server ignores `insecure`.
  Security security = {};
  /// The flag that the user can change if the address is taken.
  std::string address_flag = "--listen";
  /// The threads that hold connections and run small requests.
  size_t threads = 1;
  /// The threads that run large requests.
  size_t workers = 1;
  HttpLimits limits = {};
  /// If this is false, a connection is closed after its first answer.
  bool keeps_alive = true;
  /// Headers for every answer, including the server's own refusals.
  HttpHeaders headers = {};
  /// The constructor calls this once for each thread and each worker. A handler is only ever called
  /// by its own thread, so it can keep buffers without a lock.
  std::function<HttpHandler()> make_handler = {};
  /// Is offered small requests that wait at the same time, and may answer any of them. The others
  /// then go to the handler. Their bodies together are no larger than one small body. It is called
  /// on any thread, must not throw, and may be empty. No request is ever held back to wait for
  /// company.
  std::function<void(std::span<HttpTurn>)> answer_together = {};
  /// Is called on any thread, and must be quick and not throw. If it is empty, the body's size
  /// decides.
  std::function<HttpCost(const HttpRequest&)> cost_of = {};
};

/// What the server has done by itself, which no handler has seen or could count.
struct HttpCounts {
  struct Refusals {
    /// A word for a metric's label, such as "overload".
    std::string_view reason;
    int status = 0;
    uint64_t count = 0;
  };

  size_t open_connections = 0;
  /// Every reason is listed, even if its count is zero.
  std::vector<Refusals> refusals = {};
};

/// Serves from its construction until `stop`. All methods are thread-safe.
class HttpServer {
 public:
  /// Throws if it cannot listen, or cannot use the TLS files.
  explicit HttpServer(HttpSettings settings);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  /// Calls `stop`.
  ~HttpServer();

  uint16_t port() const;
  /// Such as "https://127.0.0.1:8000".
  std::string url() const;
  HttpCounts counts() const;
  /// Refuses new connections, closes idle ones, and returns when the requests in flight have been
  /// answered. After `stop_time` it waits only for handlers that are running. A handler must not
  /// call this.
  void stop();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
