#include "apps/cli/status/http_connection.hpp"

namespace troupe::cli {
namespace {

constexpr std::chrono::seconds kTimeForRequest{10};
constexpr std::chrono::seconds kTimeForWrite{2};
constexpr size_t kMaxRequestBytes = 64 << 10;

}  // namespace

HttpConnection::HttpConnection(Descriptor socket, SSL_CTX* tls)
    : socket_(std::move(socket)), deadline_(std::chrono::steady_clock::now() + kTimeForRequest) {
  if (tls == nullptr) return;
  tls_.reset(SSL_new(tls));
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.get()) != 1) throw std::bad_alloc();
  SSL_set_accept_state(tls_.get());
}

bool HttpConnection::must_wait(ssize_t result, short event) {
  if (!tls_) {
    awaited_ = event;
    return result < 0 && (errno == EAGAIN || errno == EINTR);
  }
  const int code = SSL_get_error(tls_.get(), static_cast<int>(result));
  // An error that stayed in this thread's queue would be blamed on the next connection.
  ERR_clear_error();
  awaited_ = code == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
  return code == SSL_ERROR_WANT_READ || code == SSL_ERROR_WANT_WRITE;
}

HttpConnection::Request HttpConnection::receive() {
  std::array<char, 4096> bytes{};
  while (request_.find("\r\n\r\n") == std::string::npos) {
    if (request_.size() > kMaxRequestBytes || is_overdue()) return Request::kFailed;
    const ssize_t count = tls_ ? SSL_read(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                               : ::recv(socket_.get(), bytes.data(), bytes.size(), 0);
    if (count <= 0) return must_wait(count, POLLIN) ? Request::kIncomplete : Request::kFailed;
    request_.append(bytes.data(), static_cast<size_t>(count));
  }
  return Request::kComplete;
}

ssize_t HttpConnection::read(char* bytes, size_t size) {
  const size_t count = request_.copy(bytes, size, position_);
  position_ += count;
  return static_cast<ssize_t>(count);
}

ssize_t HttpConnection::write(const char* bytes, size_t size) {
  deadline_ = std::chrono::steady_clock::now() + kTimeForWrite;
  for (size_t sent = 0; sent < size;) {
    const ssize_t count = tls_ ? SSL_write(tls_.get(), bytes + sent, static_cast<int>(size - sent))
                               : ::send(socket_.get(), bytes + sent, size - sent, MSG_NOSIGNAL);
    if (count > 0) {
      sent += static_cast<size_t>(count);
      continue;
    }
    if (!must_wait(count, POLLOUT) || is_overdue()) return -1;
    pollfd ready{socket_.get(), awaited_, 0};
    ::poll(&ready, 1, 100);
  }
  return static_cast<ssize_t>(size);
}

void HttpConnection::finish() {
  if (!tls_) return;
  SSL_shutdown(tls_.get());
  ERR_clear_error();
}

}  // namespace troupe::cli
