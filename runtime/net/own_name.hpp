#pragma once

// Debian and Ubuntu resolve a machine's own name to the loopback address 127.0.1.1, while other
// machines resolve the same name to an address that they can reach. Someone who gives troupe that
// name means the machine as the others see it.

#include <string>

namespace troupe {

/// Whether `host` is this machine's name, and resolves to a loopback address here. That is never
/// true of "localhost" or of a numeric address.
bool is_own_name_on_loopback(const std::string& host);

/// The host that stands for every network interface.
inline constexpr const char* kEveryInterface = "0.0.0.0";

}  // namespace troupe
