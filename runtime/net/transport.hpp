#pragma once

// This folder carries messages between processes. A Transport makes Connections, which carry frames
// of bytes. TcpTransport is the real one, with optional TLS. A Link turns a connection's frames
// into Protobuf requests and replies.
//
// Frames arrive whole and in order until the connection ends, and a peer that falls silent ends it.
// Every request that is still open then fails, so no caller waits for a dead peer.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/base/payload.hpp"
#include "runtime/net/address.hpp"

namespace troupe {

/// What a connection carries. Only messages with large arrays have a payload.
using Frame = WithPayload<Bytes>;

/// Why a connection ended, or was never made.
struct Hangup {
  std::string reason;
  /// Whether trying again cannot help, because the two sides differ in version or in TLS settings,
  /// or the peer is not troupe.
  bool permanent = false;
  /// Whether the connection timed out: the peer neither closed it nor answered.
  bool silent = false;
};

/// Receives what arrives on a connection. Its methods are called on a thread of the transport, one
/// at a time, so they must not block. `closed` is always called, and is the last call.
class Receiver {
 public:
  virtual ~Receiver() = default;
  /// Handles one frame, whose head is valid only during the call. If it throws, the connection is
  /// closed.
  virtual void receive(std::string_view head, Payload payload) = 0;
  virtual void closed(const Hangup& hangup) = 0;
};

/// Carries whole frames in order, until either side closes it or falls silent. Thread-safe.
class Connection {
 public:
  /// The limit on a frame's head and payload together.
  static constexpr size_t kMaxFrameBytes = Payload::kMaxBytes;

  virtual ~Connection() = default;
  /// Starts passing frames to `receiver`. It must be called once, before any other method.
  virtual void start(std::shared_ptr<Receiver> receiver) = 0;
  /// Sends or queues a frame, and never waits for the peer. Frames wait in the queue while the
  /// connection is being made.
  virtual void send(Frame frame) = 0;
  /// Closes the connection after sending the frames that are queued.
  virtual void close() = 0;
  /// Returns whether the peer is on this machine. The answer is valid once a frame has arrived.
  virtual bool is_local() const = 0;
};

/// Makes and accepts connections. A Transport is always passed in, so that a test can replace the
/// network. Thread-safe.
class Transport {
 public:
  using Accept = std::function<void(const std::shared_ptr<Connection>&)>;

  virtual ~Transport() = default;
  virtual std::shared_ptr<Connection> connect(const Address& address) = 0;
  /// Starts calling `accept` for each incoming connection whose peer has proved to be a compatible
  /// troupe process.
  virtual void serve(Accept accept) = 0;
};

}  // namespace troupe
