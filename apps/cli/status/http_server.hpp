#pragma once

#include <httplib.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "apps/cli/status/http_connection.hpp"
#include "runtime/net/address.hpp"
#include "runtime/net/tls_context.hpp"

namespace troupe::cli {

/// Serves httplib's routes, but accepts the connections itself. httplib would give each connection
/// a thread at once, so a few silent ones would keep a health probe waiting. Here one thread
/// collects all requests, and only a complete request is given a thread.
class HttpServer final : public httplib::Server {
 public:
  /// Serves plain HTTP if `tls` is null. Otherwise a client may come without a certificate, and
  /// the routes must ask `is_trusted`. A certificate that cannot be verified fails the handshake.
  explicit HttpServer(TlsContext tls);
  ~HttpServer() override;

  /// Starts serving, and returns the port. Throws if it cannot listen.
  uint16_t start(const Address& address);
  bool has_tls() const { return tls_ != nullptr; }
  /// Whether the server is a plain one, or the request's client has a verified certificate.
  bool is_trusted(const httplib::Request& request) const;

 private:
  using Connections = std::deque<std::unique_ptr<HttpConnection>>;

  void collect_requests(const std::stop_token& stop);
  /// Adds one new connection to `incomplete`, and closes the oldest if there are too many.
  void accept_into(Connections& incomplete);
  void answer_requests(const std::stop_token& stop);

  TlsContext tls_;
  Descriptor listener_;
  /// The destructor closes this pipe, which wakes `collect_requests`.
  Pipe alarm_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  Connections complete_;
  std::vector<std::jthread> threads_;
};

}  // namespace troupe::cli
