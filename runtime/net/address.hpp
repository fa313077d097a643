#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

struct Address {
  /// A name, or an IPv4 or IPv6 address.
  std::string host;
  uint16_t port = 0;

  /// Reads HOST:PORT or [IPV6]:PORT. Throws a UsageError.
  static Address parse(std::string_view text);
  std::string text() const;
  /// Whether it stands for every interface of a machine.
  bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
  /// A node's address for one that knows the master as `master`, or is on its node if that is
  /// empty. A wildcard stands for the master's machine.
  Address seen_by(const std::optional<Address>& master) const {
    return is_wildcard() ? Address{master ? master->host : "127.0.0.1", port} : *this;
  }
};

}  // namespace troupe
