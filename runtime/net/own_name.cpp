#include "runtime/net/own_name.hpp"

#include <absl/strings/ascii.h>

#include "runtime/base/error.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe {
namespace {

std::string without_domain(const std::string& host) {
  return absl::AsciiStrToLower(host.substr(0, host.find('.')));
}

}  // namespace

bool is_own_name_on_loopback(const std::string& host) {
  const std::string name = without_domain(host);
  if (name == "localhost" || name.find_first_not_of("0123456789") == std::string::npos)
    return false;
  try {
    const std::string address = numeric_host(host);
    return address == "127.0.1.1" || (is_loopback(address) && name == without_domain(host_name()));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace troupe
