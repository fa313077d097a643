#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl/stream.hpp>
#include <atomic>
#include <deque>
#include <mutex>

#include "runtime/net/framing.hpp"

namespace troupe {

/// One connection of a TcpTransport. It belongs to the thread that runs its `io`, but the public
/// methods may be called from any thread.
///
/// Without TLS, a sender writes its frame to the socket itself if nothing else is being written,
/// which saves waking the connection's thread. That thread writes what the socket had no room for.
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
  void send(Frame frame) override;
  void close() override;
  bool is_local() const override { return local_; }

  /// Sends a heartbeat, and drops a peer that has been silent for more than `timeout_ticks` calls.
  /// Silence is counted in ticks and not in time, so that a process that was suspended does not
  /// drop its peers when it wakes.
  void tick(size_t timeout_ticks);
  /// Ends the connection without sending what is queued.
  void drop(const Hangup& hangup);
  bool has_ended() const { return ended_; }
  /// Returns whether this is an incoming connection whose peer has not greeted yet.
  bool is_unverified() const { return unverified_; }

 private:
  struct Outgoing {
    FrameSizes sizes;
    Frame frame;
    /// How many of the frame's bytes its sender has written.
    size_t written = 0;

    size_t size() const { return sizeof sizes + sizes.head + sizes.payload; }
    std::array<asio::const_buffer, 3> unwritten() const;
  };

  void dial();
  void shake_hands();
  void greet();
  void read();
  void take(size_t bytes);
  /// Lets frames be written once both greetings have passed.
  void note_greeting();
  /// Writes as much of `outgoing` as the socket takes at once. `sending_` must be locked.
  void write_at_once(Outgoing& outgoing);
  /// Writes the queue until it is empty. `writing_` must be set.
  void write();
  void fail(const asio::error_code& error);
  void end(const Hangup& hangup);

  std::shared_ptr<asio::io_context> io_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  Address address_;
  Transport::Accept accept_;
  std::shared_ptr<Receiver> receiver_;
  FrameReader reader_;
  std::string greeting_ = greeting();
  int greetings_left_ = 2;
  size_t silent_ticks_ = 0;

  /// Guards the four members that follow, and the closing of the socket.
  std::mutex sending_;
  std::deque<Outgoing> outgoing_;
  size_t outgoing_bytes_ = 0;
  /// Whether the connection's thread is in charge of writing, or writing is no longer possible. It
  /// starts as true, so that no frame is written before the greetings.
  bool writing_ = true;
  bool closing_ = false;

  std::atomic<bool> unverified_ = false;
  std::atomic<bool> tick_is_pending_ = false;
  std::atomic<bool> local_ = false;
  std::atomic<bool> ended_ = false;
};

}  // namespace troupe
