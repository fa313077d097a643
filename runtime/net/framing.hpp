#pragma once

// The bytes on a connection: each side's greeting, and then frames, each after its length as four
// little-endian bytes. A frame of length 0 is a heartbeat.

#include <optional>
#include <span>

#include "runtime/net/transport.hpp"

namespace troupe {

inline constexpr size_t kGreetingBytes = 32;

/// Names troupe and its version. Nodes of one cluster must have the same.
std::string greeting();
/// What a TLS port says, in clear, to a peer that does not speak TLS.
std::string demand_for_tls();

/// Cuts incoming bytes into the greeting and frames. Its memory grows with the bytes that have
/// come, never with a length that was only announced.
class FrameReader {
 public:
  /// Where the next bytes go.
  std::span<char> room();
  /// Returns why the connection must end, if the bytes so far say so.
  std::optional<Hangup> add(size_t bytes);
  bool is_greeted() const { return greeted_; }
  /// The next whole frame, which lives until `room`. Throws if one is too long.
  std::optional<std::string_view> next();

 private:
  std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }

  Bytes buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool greeted_ = false;
};

}  // namespace troupe
