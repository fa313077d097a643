#pragma once

#include "runtime/base/error.hpp"

namespace troupe {

/// Throws a UsageError unless the user's setting `name` is in the range [low, high]. NaN is outside
/// every range.
inline void require_within(std::string_view name, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw UsageError("{} must be from {:.10g} to {:.10g}, not {:.7g}", name, low, high, value);
}

}  // namespace troupe
