#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl/stream.hpp>
#include <atomic>
#include <deque>

#include "runtime/net/framing.hpp"

namespace troupe {

/// One connection of a TcpTransport. The methods of Connection may be called from any thread. The
/// others run on the transport's thread once the connection is in use.
class TcpConnection final : public Connection, public std::enable_shared_from_this<TcpConnection> {
 public:
  using Socket = asio::ip::tcp::socket;

  /// `tls` is null for a connection without TLS.
  TcpConnection(std::shared_ptr<asio::io_context> io, asio::ssl::context* tls, Socket socket);

  /// Sets the address that `start` connects to.
  void aim(const Address& address) { address_ = address; }
  /// Begins the handshake on an accepted socket, and calls `accept` once the peer has sent a valid
  /// greeting.
  void welcome(Transport::Accept accept);

  void start(std::shared_ptr<Receiver> receiver) override;
  void send(Bytes frame) override;
  void close() override;
  bool is_local() const override { return local_; }

  /// Sends a heartbeat, and drops a peer that has been silent for more than `timeout_ticks` calls.
  /// Silence is counted in ticks and not in time, so that a process that was suspended does not
  /// drop its peers when it wakes.
  void tick(size_t timeout_ticks);
  void end(const Hangup& hangup);
  bool has_ended() const { return ended_; }
  /// Returns whether this is an incoming connection whose peer has not greeted yet.
  bool is_unverified() const { return accept_ != nullptr; }

 private:
  struct Outgoing {
    uint32_t size;
    Bytes frame;
  };

  void dial();
  void shake_hands();
  void greet();
  void read();
  void take(size_t bytes);
  void write();
  void fail(const asio::error_code& error);

  std::shared_ptr<asio::io_context> io_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  Address address_;
  Transport::Accept accept_;
  std::shared_ptr<Receiver> receiver_;
  FrameReader reader_;
  std::string greeting_ = greeting();
  std::deque<Outgoing> outgoing_;
  size_t outgoing_bytes_ = 0;
  size_t silent_ticks_ = 0;
  /// Whether writing is in progress or no longer possible. It starts as true, so that no frame is
  /// written before our greeting.
  bool writing_ = true;
  bool closing_ = false;
  std::atomic<bool> local_ = false;
  std::atomic<bool> ended_ = false;
};

}  // namespace troupe
