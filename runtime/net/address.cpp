#include "runtime/net/address.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"

namespace troupe {
namespace {

std::optional<uint16_t> parse_port(std::string_view text) {
  const auto port = parse_id(text);
  if (!port || *port > UINT16_MAX) return std::nullopt;
  return static_cast<uint16_t>(*port);
}

}  // namespace

Address Address::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  const auto port = colon == text.npos ? std::nullopt : parse_port(text.substr(colon + 1));
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!port || host.empty() || host.find_first_of(bracketed ? " /" : " /:") != host.npos) {
    throw UsageError(
        "{} is not a valid address\n  write HOST:PORT, such as 127.0.0.1:7000 or [::1]:7000",
        quote(text));
  }
  return {std::string(host), *port};
}

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace troupe
