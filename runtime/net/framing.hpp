#pragma once

// On a connection, each side sends a greeting and then frames. A frame starts with FrameSizes,
// which its head and its payload follow. A frame with no head is a heartbeat.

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

/// The sizes of a frame's parts, in little-endian order.
struct FrameSizes {
  uint32_t head = 0;
  uint32_t payload = 0;
};

/// Splits incoming bytes into the greeting and frames. Most of a large payload is read straight
/// into its own buffer. Beyond kTrustedBytes, memory grows with the bytes that have actually
/// arrived, and never with a length that a peer has only announced.
class FrameReader {
 public:
  static constexpr size_t kTrustedBytes = size_t{4} << 20;

  /// Returns the buffer to read the next bytes into.
  std::span<char> room();
  /// Notes that `bytes` bytes were read into `room`. Returns why the connection must end, if the
  /// peer's greeting is wrong.
  std::optional<Hangup> add(size_t bytes);
  bool is_greeted() const { return greeted_; }
  /// Returns the next complete frame, whose head is valid until the next call of `room`. Heartbeats
  /// are skipped. Throws if a frame is too long.
  std::optional<WithPayload<std::string_view>> next();

 private:
  std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }
  /// Makes room in `payload_` for the next part of the payload.
  void extend_payload();

  Bytes buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool greeted_ = false;
  /// While a payload is arriving, its frame's sizes and head wait in `buffer_`. `unfilled_` is the
  /// room that is left in `payload_`, and `missing_` counts all the bytes that are still to come.
  PayloadWriter payload_;
  std::span<char> unfilled_;
  size_t missing_ = 0;
};

}  // namespace troupe
