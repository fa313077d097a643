#include "runtime/http/http_connection.hpp"

#include <spdlog/spdlog.h>

#include <asio/write.hpp>

#include "runtime/base/error.hpp"
#include "runtime/http/http_loop.hpp"
#include "runtime/http/response_head.hpp"

namespace troupe {
namespace {

/// Closing a socket that has unread bytes resets it, and the client may then lose the answer. So
/// the server first discards what the client sends, for at most this long.
constexpr std::chrono::seconds kTimeToHangUp{2};

}  // namespace

HttpConnection::HttpConnection(HttpLoop& loop, HttpShared& shared, asio::ip::tcp::socket socket,
                               bool is_surplus)
    : loop_(loop),
      shared_(shared),
      limits_(shared.settings.limits),
      socket_(std::move(socket)),
      reader_(limits_),
      is_surplus_(is_surplus) {
  if (shared.tls) tls_.emplace(socket_, *shared.tls);
}

void HttpConnection::start() {
  asio::error_code ignored;
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  enter(Stage::kNew, limits_.head_time);
  if (!tls_) return read();
  tls_->async_handshake(
      asio::ssl::stream_base::server, [this, self = shared_from_this()](asio::error_code error) {
        if (error || stage_ == Stage::kClosed) return close();
        const SSL* tls = tls_->native_handle();
        reader_.request().has_certificate =
            SSL_get0_peer_certificate(tls) != nullptr && SSL_get_verify_result(tls) == X509_V_OK;
        read();
      });
}

void HttpConnection::enter(Stage stage, Time::duration time) {
  stage_ = stage;
  deadline_ = std::chrono::steady_clock::now() + time;
}

void HttpConnection::read() {
  const std::span<char> room = reader_.room();
  const auto buffer = asio::buffer(room.data(), room.size());
  auto arrived = [this, self = shared_from_this()](asio::error_code error, size_t bytes) {
    is_reading_ = false;
    if (stage_ == Stage::kClosed || has_given_up_) return;
    if (error) return close();
    reader_.add(bytes);
    parse();
  };
  is_reading_ = true;
  tls_ ? tls_->async_read_some(buffer, std::move(arrived))
       : socket_.async_read_some(buffer, std::move(arrived));
}

void HttpConnection::parse() {
  using Progress = RequestReader::Progress;
  const Progress progress = reader_.advance();
  if (progress == Progress::kFailed) return give_up(reader_.fault());
  if (!hold_body_bytes(reader_.request().body.size())) return give_up(HttpFault::kMemory);
  if (progress == Progress::kInBody) return read_body();
  if (progress == Progress::kComplete) {
    stage_ = Stage::kHandling;
    return loop_.handle(shared_from_this(), reader_.request());
  }
  if (progress == Progress::kInHead) {
    if (stage_ == Stage::kIdle) enter(Stage::kHead, limits_.head_time);
    stage_ = Stage::kHead;
  }
  read();
}

void HttpConnection::read_body() {
  if (stage_ == Stage::kBody) return read();
  if (is_surplus_) return give_up(HttpFault::kConnections);
  // A body counts only as it arrives, so that clients cannot take the memory by announcing bodies.
  // This check merely spares a client from sending one that has no chance.
  const uint64_t bytes = reader_.wishes().body_bytes;
  if (bytes > limits_.small_body_bytes &&
      shared_.body_bytes - held_bytes_ + bytes > limits_.all_body_bytes)
    return give_up(HttpFault::kMemory);
  enter(Stage::kBody, limits_.body_time);
  loop_.note_busy(*this);
  if (!reader_.wishes().expects_continue) return read();
  write("HTTP/1.1 100 Continue\r\n\r\n", {}, &HttpConnection::read);
}

void HttpConnection::give_up(HttpFault fault) {
  has_given_up_ = true;
  send(shared_.refusals.refuse(fault));
}

void HttpConnection::answer_with(const HttpHandler& handler) {
  HttpResponse response;
  try {
    response = handler(reader_.request());
  } catch (const std::exception& exception) {
    spdlog::error("a request for {} failed: {}", quote(reader_.request().path), explain(exception));
    response = shared_.refusals.refuse(HttpFault::kHandler);
  } catch (...) {
    spdlog::error("a request for {} failed for an unknown reason", quote(reader_.request().path));
    response = shared_.refusals.refuse(HttpFault::kHandler);
  }
  send_from_any_thread(std::move(response));
}

void HttpConnection::refuse(HttpFault fault) {
  send_from_any_thread(shared_.refusals.refuse(fault));
}

void HttpConnection::send_from_any_thread(HttpResponse response) {
  if (loop_.is_own_thread()) return send(std::move(response));
  loop_.post([self = shared_from_this(), response = std::move(response)]() mutable {
    self->send(std::move(response));
  });
}

void HttpConnection::send(HttpResponse response) {
  if (stage_ == Stage::kClosed) return;
  std::string().swap(reader_.request().body);
  if (!hold_body_bytes(response.body.size()))
    response = shared_.refusals.refuse(HttpFault::kMemory);
  const RequestReader::Wishes& wishes = reader_.wishes();
  is_last_answer_ = has_given_up_ || is_surplus_ || !wishes.keep_alive ||
                    !shared_.settings.keeps_alive || loop_.is_stopping();
  const char* connection = is_last_answer_ ? "close" : wishes.is_http_1_0 ? "keep-alive" : "";
  write_response_head(response, shared_.settings.headers, connection, head_);
  if (!wishes.head_only) body_ = std::move(response.body);
  enter(Stage::kWriting, limits_.write_time);
  write(head_, body_, &HttpConnection::finish_answer);
}

void HttpConnection::write(std::string_view head, std::string_view body, Step then) {
  const std::array<asio::const_buffer, 2> buffers{asio::buffer(head), asio::buffer(body)};
  auto written = [this, self = shared_from_this(), then](asio::error_code error, size_t /*bytes*/) {
    is_writing_ = false;
    error || stage_ == Stage::kClosed ? close() : (this->*then)();
  };
  is_writing_ = true;
  tls_ ? asio::async_write(*tls_, buffers, std::move(written))
       : asio::async_write(socket_, buffers, std::move(written));
}

void HttpConnection::finish_answer() {
  std::string().swap(body_);
  hold_body_bytes(0);
  loop_.note_waiting(*this);
  if (is_last_answer_) return hang_up();
  reader_.next();
  enter(Stage::kIdle, limits_.idle_time);
  parse();
}

void HttpConnection::hang_up() {
  // A read is pending only if the client has stalled, and then there is nothing to discard.
  if (is_reading_) return close();
  enter(Stage::kClosing, kTimeToHangUp);
  auto end = [this, self = shared_from_this()](asio::error_code error) {
    const bool may_send_more =
        has_given_up_ || reader_.has_unparsed_bytes() || socket_.available(error) > 0;
    if (!may_send_more) return close();
    socket_.shutdown(asio::socket_base::shutdown_send, error);
    discard_input();
  };
  if (!tls_) return end({});
  // Say that the answer is complete, without waiting for the client to say the same.
  SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
  tls_->async_shutdown(std::move(end));
}

void HttpConnection::discard_input() {
  const std::span<char> room = reader_.room();
  socket_.async_read_some(asio::buffer(room.data(), room.size()),
                          [self = shared_from_this()](asio::error_code error, size_t /*bytes*/) {
                            error ? self->close() : self->discard_input();
                          });
}

void HttpConnection::check_time(Time now) {
  if (now < deadline_ || stage_ == Stage::kHandling) return;
  const bool is_in_request = stage_ == Stage::kHead || stage_ == Stage::kBody;
  is_in_request && !is_writing_ ? give_up(HttpFault::kSlowRequest) : close();
}

void HttpConnection::close() {
  if (std::exchange(stage_, Stage::kClosed) == Stage::kClosed) return;
  asio::error_code ignored;
  socket_.close(ignored);
  loop_.forget(*this);
}

bool HttpConnection::hold_body_bytes(size_t bytes) {
  if (bytes <= limits_.small_body_bytes) bytes = 0;
  if (bytes == held_bytes_) return true;
  const size_t before = std::exchange(held_bytes_, bytes);
  // Unsigned arithmetic wraps around, so this also subtracts.
  const size_t total = shared_.body_bytes += bytes - before;
  if (bytes < before || total <= limits_.all_body_bytes) return true;
  shared_.body_bytes -= std::exchange(held_bytes_, 0);
  return false;
}

}  // namespace troupe
