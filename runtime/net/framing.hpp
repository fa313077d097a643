#pragma once

// On a connection, each side sends a greeting and then frames. Each frame is preceded by its length
// as four little-endian bytes. A frame of length 0 is a heartbeat.

#include <optional>
#include <span>

#include "runtime/net/transport.hpp"

namespace troupe {

inline constexpr size_t kGreetingBytes = 32;

/// Returns the greeting, which names troupe and its version. All nodes of a cluster must have the
/// same greeting.
std::string greeting();
/// Returns the greeting that a TLS port sends, unencrypted, to a peer that does not speak TLS.
std::string demand_for_tls();

/// Splits incoming bytes into the greeting and frames. Its memory grows with the bytes that have
/// actually arrived, and never with a length that a peer has only announced.
class FrameReader {
 public:
  /// Returns the buffer to read the next bytes into.
  std::span<char> room();
  /// Notes that `bytes` bytes were read into `room`. Returns why the connection must end, if the
  /// peer's greeting is wrong.
  std::optional<Hangup> add(size_t bytes);
  bool is_greeted() const { return greeted_; }
  /// Returns the next complete frame, which is valid until the next call of `room`. Heartbeats are
  /// skipped. Throws if a frame is too long.
  std::optional<std::string_view> next();

 private:
  std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }

  Bytes buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool greeted_ = false;
};

}  // namespace troupe
