#include "apps/cli/flags/cluster_flags.hpp"

#include "runtime/base/error.hpp"

namespace troupe::cli {

Flags with_security_flags(Flags first) {
  first.insert(first.end(),
               {{"--tls-ca", "FILE",
                 "The certificate of the authority that signed the cluster's\n"
                 "TLS certificates"},
                {"--tls-cert", "FILE", "This process's TLS certificate"},
                {"--tls-key", "FILE", "The private key of --tls-cert"},
                {"--insecure", "", "Allow connections from other machines without TLS"}});
  return first;
}

Security security_of(const Arguments& arguments) {
  return {arguments.text("--tls-ca"), arguments.text("--tls-cert"), arguments.text("--tls-key"),
          arguments.has("--insecure")};
}

Flag master_flag(std::string help, bool required) {
  return {"--master", "HOST:PORT", std::move(help), "", required};
}

Flag role_option_flag() {
  return {"--role-option", "NAME=VALUE...",
          "Pass an option to the custom roles that a C++ program has added"};
}

Flag wait_flag(uint32_t seconds) {
  return {"--wait", "SECONDS",
          fmt::format("How long to wait for the master (default: {})", seconds)};
}

Flag peer_timeout_flag(std::chrono::seconds usual) {
  return {
      "--peer-timeout", "SECONDS",
      fmt::format("Treat a node as lost after this long a silence (default: {})", usual.count())};
}

std::chrono::seconds peer_timeout_of(const Arguments& arguments, std::chrono::seconds usual) {
  return std::chrono::seconds(
      arguments.count("--peer-timeout", static_cast<uint32_t>(usual.count()), 2, 86400));
}

std::optional<Address> address_of(const Arguments& arguments, const std::string& flag) {
  if (!arguments.has(flag)) return std::nullopt;
  try {
    return Address::parse(arguments.text(flag));
  } catch (const Error& error) {
    throw UsageError("{}: {}", flag, error.what());
  }
}

}  // namespace troupe::cli
