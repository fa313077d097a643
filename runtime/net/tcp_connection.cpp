#include "runtime/net/tcp_connection.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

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
  unverified_ = true;
  asio::dispatch(*io_, [self = shared_from_this()] { self->shake_hands(); });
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
  tls_->async_handshake(accept_ ? Side::server : Side::client,
                        [this, self = shared_from_this()](error_code error) {
                          if (accept_ && speaks_no_tls(error)) {
                            error_code unheard;
                            socket_.write_some(asio::buffer(demand_for_tls()), unheard);
                          }
                          error || ended_ ? fail(error) : greet();
                        });
}

void TcpConnection::greet() {
  auto written = [this, self = shared_from_this()](error_code error, size_t) {
    if (!error) note_greeting();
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
  const bool was_greeted = reader_.is_greeted();
  if (const auto hangup = reader_.add(bytes)) return end(*hangup);
  if (!reader_.is_greeted()) return;
  silent_ticks_ = 0;
  if (!was_greeted) {
    unverified_ = false;
    if (accept_) std::exchange(accept_, nullptr)(shared_from_this());
    note_greeting();
  }
  while (auto frame = receiver_ ? reader_.next() : std::nullopt)
    receiver_->receive(frame->head, std::move(frame->payload));
}

void TcpConnection::note_greeting() {
  if (--greetings_left_ == 0) write();
}

std::array<asio::const_buffer, 3> TcpConnection::Outgoing::unwritten() const {
  std::array<asio::const_buffer, 3> parts{asio::buffer(&sizes, sizeof sizes),
                                          asio::buffer(frame.head),
                                          asio::buffer(frame.payload.bytes())};
  for (size_t skipped = written; asio::const_buffer & part : parts) {
    const size_t bytes = std::min(skipped, part.size());
    part += bytes;
    skipped -= bytes;
  }
  return parts;
}

void TcpConnection::send(Frame frame) {
  const FrameSizes sizes{static_cast<uint32_t>(frame.head.size()),
                         static_cast<uint32_t>(frame.payload.size())};
  Outgoing outgoing{sizes, std::move(frame)};
  const std::lock_guard lock(sending_);
  if (ended_ || closing_) return;
  if (!writing_ && !tls_) write_at_once(outgoing);
  if (outgoing.written == outgoing.size()) return;
  outgoing_bytes_ += outgoing.size();
  if (outgoing_bytes_ > kMaxOutgoingBytes) {
    closing_ = true;
    return drop({"it does not read what is sent to it"});
  }
  outgoing_.push_back(std::move(outgoing));
  if (!std::exchange(writing_, true))
    asio::post(*io_, [self = shared_from_this()] { self->write(); });
}

// An error is left for the connection's thread, which meets it again when it writes the frame.
void TcpConnection::write_at_once(Outgoing& outgoing) {
  std::array<iovec, 3> parts{};
  std::ranges::transform(outgoing.unwritten(), parts.begin(), [](const asio::const_buffer& part) {
    return iovec{const_cast<void*>(part.data()), part.size()};
  });
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  const ssize_t bytes = ::sendmsg(socket_.native_handle(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (bytes > 0) outgoing.written = static_cast<size_t>(bytes);
}

// After a write error nothing more is written. The pending read then fails, and reports the cause.
void TcpConnection::write() {
  std::unique_lock lock(sending_);
  if (ended_) return;
  if (outgoing_.empty()) {
    // Shut down only the sending side. Closing a socket that has unread bytes would make the peer
    // lose the last bytes that we sent.
    error_code ignored;
    if (closing_) socket_.shutdown(Socket::shutdown_send, ignored);
    writing_ = closing_;
    return;
  }
  const size_t count = std::min(outgoing_.size(), kMaxFramesInWrite);
  std::vector<asio::const_buffer> buffers;
  for (size_t i = 0; i < count; ++i)
    std::ranges::copy(outgoing_[i].unwritten(), std::back_inserter(buffers));
  lock.unlock();
  auto written = [this, self = shared_from_this(), count](error_code error, size_t) {
    {
      const std::lock_guard again(sending_);
      for (size_t i = 0; i < count; ++i) {
        outgoing_bytes_ -= outgoing_.front().size();
        outgoing_.pop_front();
      }
    }
    if (!error) write();
  };
  // By default Asio writes only 64 KiB at a time. This completion condition lifts that limit.
  const auto all = [](const error_code& error, size_t) { return error ? 0 : kMaxFrameBytes; };
  tls_ ? asio::async_write(*tls_, buffers, all, written)
       : asio::async_write(socket_, buffers, all, written);
}

void TcpConnection::close() {
  const std::lock_guard lock(sending_);
  if (ended_ || std::exchange(closing_, true)) return;
  asio::post(*io_, [this, self = shared_from_this(), idle = !std::exchange(writing_, true)] {
    if (!reader_.is_greeted()) return end({"the connection was closed here"});
    if (idle) write();
  });
}

void TcpConnection::tick(size_t timeout_ticks) {
  // Ticks must not pile up behind a busy thread, which would then blame the peer for its own delay.
  if (tick_is_pending_.exchange(true)) return;
  asio::dispatch(*io_, [this, self = shared_from_this(), timeout_ticks] {
    tick_is_pending_ = false;
    if (++silent_ticks_ > timeout_ticks) {
      return end(
          {reader_.is_greeted() ? "it has fallen silent" : "it does not answer", false, true});
    }
    std::unique_lock lock(sending_);
    const bool idle = !writing_;
    lock.unlock();
    if (idle) send({});
  });
}

void TcpConnection::drop(const Hangup& hangup) {
  unverified_ = false;
  asio::post(*io_, [self = shared_from_this(), hangup] { self->end(hangup); });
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
  std::unique_lock lock(sending_);
  if (ended_.exchange(true)) return;
  error_code ignored;
  socket_.close(ignored);
  lock.unlock();
  unverified_ = false;
  // Only permanent failures are logged, because health checks connect and leave all the time.
  if (std::exchange(accept_, nullptr) && hangup.permanent) log_unverified(address_, hangup.reason);
  if (const auto receiver = std::exchange(receiver_, nullptr)) receiver->closed(hangup);
}

}  // namespace troupe
