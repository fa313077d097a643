#pragma once

#include <chrono>
#include <string>

#include "runtime/net/security.hpp"

namespace troupe {

struct ClusterOptions {
  /// HOST:PORT.
  std::string master;
  Security security = {};
  /// The longest that a call waits for the master, and then for another node.
  std::chrono::seconds timeout{60};
};

}  // namespace troupe
