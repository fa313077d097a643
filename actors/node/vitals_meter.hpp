#pragma once

#include "actors/node/node.hpp"

namespace troupe {

/// Measures a node's process.
class VitalsMeter {
 public:
  static constexpr std::chrono::seconds kInterval{1};

  /// The load is that since the last call.
  pb::Vitals take(const Node& node);

 private:
  std::optional<Time> last_time_;
  double last_cpu_seconds_ = 0;
};

}  // namespace troupe
