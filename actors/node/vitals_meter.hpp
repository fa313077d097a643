#pragma once

#include "actors/node/node.hpp"

namespace troupe {

/// Measures the load and memory of a node's process.
class VitalsMeter {
 public:
  static constexpr std::chrono::seconds kInterval{1};

  /// Returns the node's vitals now. The load is the average since the previous call, and is not set
  /// by the first call.
  pb::Vitals take(const Node& node);

 private:
  std::optional<Time> last_time_;
  double last_cpu_seconds_ = 0;
};

}  // namespace troupe
