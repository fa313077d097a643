#pragma once

#include "apps/cli/flags/command.hpp"
#include "runtime/net/address.hpp"
#include "runtime/net/security.hpp"

namespace troupe::cli {

/// `first`, then the flags of whatever listens or connects.
Flags with_security_flags(Flags first);
Security security_of(const Arguments& arguments);

Flag master_flag(std::string help, bool required = false);
Flag role_option_flag();
/// For how long to wait for a master, with its default.
Flag wait_flag(uint32_t seconds);
/// For --peer-timeout, with its default.
Flag peer_timeout_flag(std::chrono::seconds usual);
std::chrono::seconds peer_timeout_of(const Arguments& arguments, std::chrono::seconds usual);
/// Empty if the flag was not given.
std::optional<Address> address_of(const Arguments& arguments, const std::string& flag);

}  // namespace troupe::cli
