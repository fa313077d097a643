#include "apps/cli/status/http_server.hpp"

#include <poll.h>

namespace troupe::cli {
namespace {

constexpr size_t kMaxIncompleteRequests = 256;
constexpr size_t kMaxCompleteRequests = 256;
constexpr int kAnsweringThreads = 8;

}  // namespace

HttpServer::HttpServer(TlsContext tls) : tls_(std::move(tls)) {
  // httplib's default options would share a busy port with the process that holds it.
  set_socket_options([](socket_t socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  set_payload_max_length(0);
  if (!tls_) return;
  SSL_CTX_set_verify(tls_.get(), SSL_VERIFY_PEER, nullptr);
  // Some monitoring programs speak nothing newer than TLS 1.2. Its sessions are not resumed, so
  // that every connection shows its certificate.
  SSL_CTX_set_min_proto_version(tls_.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(tls_.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(tls_.get(), SSL_SESS_CACHE_OFF);
}

HttpServer::~HttpServer() {
  for (std::jthread& thread : threads_) thread.request_stop();
  alarm_.writer.close();
}

uint16_t HttpServer::start(const Address& address) {
  const int port = address.port == 0                          ? bind_to_any_port(address.host)
                   : bind_to_port(address.host, address.port) ? address.port
                                                              : -1;
  if (port < 0) {
    throw Error("cannot listen on {}: {}\n  choose another with --http", address.text(),
                describe_errno());
  }
  listener_ = Descriptor(svr_sock_);
  ::fcntl(listener_.get(), F_SETFL, O_NONBLOCK);
  // httplib's backlog of five would make a client wait a second whenever a few come at once.
  ::listen(listener_.get(), SOMAXCONN);
  threads_.emplace_back([this](const std::stop_token& stop) { collect_requests(stop); });
  for (int i = 0; i < kAnsweringThreads; ++i)
    threads_.emplace_back([this](const std::stop_token& stop) { answer_requests(stop); });
  return static_cast<uint16_t>(port);
}

bool HttpServer::is_trusted(const httplib::Request& request) const {
  return !tls_ || (request.ssl != nullptr && SSL_get0_peer_certificate(request.ssl) != nullptr &&
                   SSL_get_verify_result(request.ssl) == X509_V_OK);
}

void HttpServer::collect_requests(const std::stop_token& stop) {
  Connections incomplete;
  while (!stop.stop_requested()) {
    std::vector<pollfd> sockets{{listener_.get(), POLLIN, 0}, {alarm_.reader.get(), POLLIN, 0}};
    for (const auto& connection : incomplete)
      sockets.push_back({connection->socket(), connection->awaited(), 0});
    ::poll(sockets.data(), sockets.size(), 1000);
    for (size_t i = 2; auto& connection : incomplete) {
      if (sockets[i++].revents == 0 && !connection->is_overdue()) continue;
      const HttpConnection::Request request = connection->receive();
      if (request == HttpConnection::Request::kIncomplete) continue;
      auto done = std::exchange(connection, nullptr);
      const std::scoped_lock lock(mutex_);
      if (request == HttpConnection::Request::kFailed || complete_.size() == kMaxCompleteRequests)
        continue;
      complete_.push_back(std::move(done));
      arrived_.notify_one();
    }
    std::erase(incomplete, nullptr);
    if (sockets[0].revents != 0) accept_into(incomplete);
  }
}

void HttpServer::accept_into(Connections& incomplete) {
  Descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket.is_open()) {
    // Without a free descriptor the listener stays ready, and the loop would spin.
    if (errno != EMFILE && errno != ENFILE) return;
    if (!incomplete.empty()) return incomplete.pop_front();
    return std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  if (incomplete.size() == kMaxIncompleteRequests) incomplete.pop_front();
  incomplete.push_back(std::make_unique<HttpConnection>(std::move(socket), tls_.get()));
}

void HttpServer::answer_requests(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait(lock, stop, [this] { return !complete_.empty(); })) return;
    const std::unique_ptr<HttpConnection> connection = std::move(complete_.front());
    complete_.pop_front();
    lock.unlock();
    bool closed = false;
    const auto attach_tls = [&](httplib::Request& request) { request.ssl = connection->tls(); };
    if (process_request(*connection, true, closed, attach_tls)) connection->finish();
  }
}

}  // namespace troupe::cli
