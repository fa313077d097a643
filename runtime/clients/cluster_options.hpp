#pragma once

#include <chrono>
#include <string>

#include "runtime/net/security.hpp"

namespace troupe {

struct ClusterOptions {
  /// The master's address, as HOST:PORT.
  std::string master;
  Security security = {};
  /// The longest that a call waits for the master. It may then wait as long again for another node.
  std::chrono::seconds timeout{60};
};

}  // namespace troupe
