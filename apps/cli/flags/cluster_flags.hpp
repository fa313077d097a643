#pragma once

#include "apps/cli/flags/command.hpp"
#include "runtime/net/address.hpp"
#include "runtime/net/security.hpp"

namespace troupe::cli {

/// Returns `first` followed by the TLS flags, which every command that listens or connects has.
Flags with_security_flags(Flags first);
Security security_of(const Arguments& arguments);

Flag master_flag(std::string help, bool required = false);
Flag role_option_flag();
/// Returns the --wait flag, which says how long to wait for a master. Its help gives `seconds` as
/// the default.
Flag wait_flag(uint32_t seconds);
/// Returns the --peer-timeout flag. Its help gives `usual` as the default.
Flag peer_timeout_flag(std::chrono::seconds usual);
std::chrono::seconds peer_timeout_of(const Arguments& arguments, std::chrono::seconds usual);
/// Returns the value of `flag` as an address, or nothing if the flag was not given.
std::optional<Address> address_of(const Arguments& arguments, const std::string& flag);

}  // namespace troupe::cli
