#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/base/aligned_vector.hpp"
#include "runtime/net/address.hpp"

namespace troupe {

/// Resizing it does not write to it.
using Bytes = std::vector<char, AlignedAllocator<char>>;

/// Why a connection ended, or was never made.
struct Hangup {
  std::string reason;
  /// Trying again cannot help: the two differ in version or security.
  bool permanent = false;
  /// The peer neither closed it nor answered.
  bool silent = false;
};

/// Called on the transport's thread, so it must not block. `closed` is last, and always comes.
class Receiver {
 public:
  virtual ~Receiver() = default;
  /// Throwing closes the connection.
  virtual void receive(std::string_view frame) = 0;
  virtual void closed(const Hangup& hangup) = 0;
};

/// Carries whole frames in order, until either side closes it or falls silent. Thread-safe.
class Connection {
 public:
  static constexpr size_t kMaxFrameBytes = size_t{512} << 20;

  virtual ~Connection() = default;
  /// Call it once, before anything else.
  virtual void start(std::shared_ptr<Receiver> receiver) = 0;
  /// Never blocks. Frames wait while the connection is being made.
  virtual void send(Bytes frame) = 0;
  /// Sends what is waiting first.
  virtual void close() = 0;
  /// Whether the other end is on this machine. Known once a frame has come.
  virtual bool is_local() const = 0;
};

/// The network. It is passed in, so that a test can replace it. Thread-safe.
class Transport {
 public:
  using Accept = std::function<void(const std::shared_ptr<Connection>&)>;

  virtual ~Transport() = default;
  virtual std::shared_ptr<Connection> connect(const Address& address) = 0;
  /// Starts calling `accept` for each peer that has shown itself to be one of ours.
  virtual void serve(Accept accept) = 0;
};

}  // namespace troupe
