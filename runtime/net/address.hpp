#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

struct Address {
  /// A host name, or an IPv4 or IPv6 address.
  std::string host;
  uint16_t port = 0;

  /// Parses HOST:PORT or [IPV6]:PORT. Throws a UsageError for any other text.
  static Address parse(std::string_view text);
  std::string text() const;
  /// Returns whether the host stands for every network interface of a machine.
  bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
  /// Returns the address at which the caller can reach a node that advertises this one. A wildcard
  /// host stands for the master's machine, so it is replaced by the host of `master`. Pass no
  /// `master` if the caller is on the master's own node.
  Address seen_by(const std::optional<Address>& master) const {
    return is_wildcard() ? Address{master ? master->host : "127.0.0.1", port} : *this;
  }
};

}  // namespace troupe
