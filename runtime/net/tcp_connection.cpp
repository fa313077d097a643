#include "runtime/net/tcp_connection.hpp"

#include <spdlog/spdlog.h>

#include <asio/connect.hpp>
#include <asio/dispatch.hpp>
#include <asio/post.hpp>
#include <asio/write.hpp>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

using asio::error_code;
using asio::ip::tcp;

/// The most bytes that may be queued for one peer. Senders limit what they have in flight, so only
/// a peer that sends requests and never reads the replies reaches this limit.
constexpr size_t kMaxOutgoingBytes = 4 * Connection::kMaxFrameBytes;
constexpr size_t kMaxFramesInWrite = 32;

bool is_tls_error(const error_code& error) {
  return error.category() == asio::error::get_ssl_category();
}

bool speaks_no_tls(const error_code& error) {
  return is_tls_error(error) &&
         ERR_GET_REASON(static_cast<unsigned>(error.value())) == SSL_R_WRONG_VERSION_NUMBER;
}

/// Logs that an incoming connection was rejected. After the first few, only those whose count is a
/// power of two are warnings, so that a port scan cannot fill the log.
void log_unverified(const Address& from, const std::string& reason) {
  constexpr uint64_t kAlwaysLogged = 10;
  static std::atomic<uint64_t> rejected = 0;
  const uint64_t count = ++rejected;
  const bool shown = count <= kAlwaysLogged || (count & (count - 1)) == 0;
  spdlog::log(shown ? spdlog::level::warn : spdlog::level::debug,
              "rejected a connection from {} ({} so far): {}", from.text(), count, reason);
}

}  // namespace

TcpConnection::TcpConnection(std::shared_ptr<asio::io_context> io, asio::ssl::context* tls,
                             Socket socket)
    : io_(std::move(io)), socket_(std::move(socket)) {
  if (tls != nullptr) tls_.emplace(socket_, *tls);
}

void TcpConnection::welcome(Transport::Accept accept) {
  error_code ignored;
  const tcp::endpoint peer = socket_.remote_endpoint(ignored);
  address_ = {peer.address().to_string(), peer.port()};
  accept_ = std::move(accept);
  shake_hands();
}

void TcpConnection::start(std::shared_ptr<Receiver> receiver) {
  asio::dispatch(*io_, [this, self = shared_from_this(), receiver = std::move(receiver)] {
    if (ended_) return receiver->closed({"the connection was closed here"});
    receiver_ = receiver;
    if (!reader_.is_greeted()) dial();
  });
}

void TcpConnection::dial() {
  auto resolver = std::make_shared<tcp::resolver>(*io_);
  resolver->async_resolve(
      address_.host, std::to_string(address_.port), tcp::resolver::numeric_service,
      [this, self = shared_from_this(), resolver](error_code error,
                                                  const tcp::resolver::results_type& found) {
        if (error || ended_) return fail(error);
        asio::async_connect(socket_, found, [this, self](error_code refusal, const tcp::endpoint&) {
          refusal || ended_ ? fail(refusal) : shake_hands();
        });
      });
}

void TcpConnection::shake_hands() {
  error_code ignored;
  socket_.set_option(tcp::no_delay(true), ignored);
  const tcp::endpoint peer = socket_.remote_endpoint(ignored);
  const tcp::endpoint own = socket_.local_endpoint(ignored);
  // Dialling a free port of this machine can, rarely, connect a socket to itself.
  if (peer == own) return fail(asio::error::connection_refused);
  local_ = peer.address().is_loopback() || peer.address() == own.address();
  if (!tls_) return greet();
  using Side = asio::ssl::stream_base;
  tls_->async_handshake(is_unverified() ? Side::server : Side::client,
                        [this, self = shared_from_this()](error_code error) {
                          if (is_unverified() && speaks_no_tls(error)) {
                            error_code unheard;
                            socket_.write_some(asio::buffer(demand_for_tls()), unheard);
                          }
                          error || ended_ ? fail(error) : greet();
                        });
}

void TcpConnection::greet() {
  auto written = [this, self = shared_from_this()](error_code error, size_t) {
    writing_ = static_cast<bool>(error);
    write();
  };
  tls_ ? asio::async_write(*tls_, asio::buffer(greeting_), written)
       : asio::async_write(socket_, asio::buffer(greeting_), written);
  read();
}

void TcpConnection::read() {
  const std::span<char> room = reader_.room();
  auto arrived = [this, self = shared_from_this()](error_code error, size_t bytes) {
    if (error || ended_) return fail(error);
    try {
      take(bytes);
    } catch (const std::exception& exception) {
      spdlog::warn("dropped {}: {}", address_.text(), explain(exception));
      end({explain(exception)});
    }
    if (!ended_) read();
  };
  const auto buffer = asio::buffer(room.data(), room.size());
  tls_ ? tls_->async_read_some(buffer, arrived) : socket_.async_read_some(buffer, arrived);
}

void TcpConnection::take(size_t bytes) {
  if (const auto hangup = reader_.add(bytes)) return end(*hangup);
  if (!reader_.is_greeted()) return;
  silent_ticks_ = 0;
  if (is_unverified()) std::exchange(accept_, nullptr)(shared_from_this());
  write();
  while (const auto frame = receiver_ ? reader_.next() : std::nullopt) receiver_->receive(*frame);
}

void TcpConnection::send(Bytes frame) {
  if (ended_) return;
  asio::post(*io_, [this, self = shared_from_this(), frame = std::move(frame)]() mutable {
    outgoing_bytes_ += frame.size();
    if (outgoing_bytes_ > kMaxOutgoingBytes) return end({"it does not read what is sent to it"});
    outgoing_.push_back({static_cast<uint32_t>(frame.size()), std::move(frame)});
    write();
  });
}

// After a write error nothing more is written. The pending read then fails, and reports the cause.
void TcpConnection::write() {
  if (writing_ || ended_ || !reader_.is_greeted()) return;
  if (outgoing_.empty()) {
    // Shut down only the sending side. Closing a socket that has unread bytes would make the peer
    // lose the last bytes that we sent.
    error_code ignored;
    if (closing_) socket_.shutdown(Socket::shutdown_send, ignored);
    writing_ = closing_;
    return;
  }
  writing_ = true;
  const size_t count = std::min(outgoing_.size(), kMaxFramesInWrite);
  std::vector<asio::const_buffer> buffers;
  for (size_t i = 0; i < count; ++i) {
    buffers.emplace_back(&outgoing_[i].size, sizeof(uint32_t));
    buffers.emplace_back(outgoing_[i].frame.data(), outgoing_[i].frame.size());
  }
  auto written = [this, self = shared_from_this(), count](error_code error, size_t) {
    for (size_t i = 0; i < count; ++i) {
      outgoing_bytes_ -= outgoing_.front().size;
      outgoing_.pop_front();
    }
    writing_ = static_cast<bool>(error);
    write();
  };
  // By default Asio writes only 64 KiB at a time. This completion condition lifts that limit.
  const auto all = [](const error_code& error, size_t) { return error ? 0 : kMaxFrameBytes; };
  tls_ ? asio::async_write(*tls_, buffers, all, written)
       : asio::async_write(socket_, buffers, all, written);
}

void TcpConnection::close() {
  if (ended_) return;
  asio::post(*io_, [this, self = shared_from_this()] {
    closing_ = true;
    reader_.is_greeted() ? write() : end({"the connection was closed here"});
  });
}

void TcpConnection::tick(size_t timeout_ticks) {
  if (++silent_ticks_ > timeout_ticks) {
    return end({reader_.is_greeted() ? "it has fallen silent" : "it does not answer", false, true});
  }
  if (!reader_.is_greeted() || !outgoing_.empty()) return;
  outgoing_.push_back({0, {}});
  write();
}

void TcpConnection::fail(const error_code& error) {
  if (speaks_no_tls(error)) {
    end({"it does not speak TLS\n  give all nodes and clients the TLS flags, or none", true});
  } else if (is_tls_error(error) && !reader_.is_greeted()) {
    end({fmt::format("TLS failed: {}\n  both sides need an unexpired certificate that the other's "
                     "--tls-ca signed",
                     error.message()),
         true});
  } else if (error == asio::error::eof || error == asio::ssl::error::stream_truncated) {
    end({"it closed the connection"});
  } else {
    end({error.message()});
  }
}

void TcpConnection::end(const Hangup& hangup) {
  if (ended_.exchange(true)) return;
  error_code ignored;
  socket_.close(ignored);
  // Only permanent failures are logged, because health checks connect and leave all the time.
  if (std::exchange(accept_, nullptr) && hangup.permanent) log_unverified(address_, hangup.reason);
  if (const auto receiver = std::exchange(receiver_, nullptr)) receiver->closed(hangup);
}

}  // namespace troupe
