#pragma once

#include "runtime/base/error.hpp"

namespace troupe {

/// For a setting that a user gave. NaN is within nothing.
inline void require_within(std::string_view name, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw UsageError("{} must be from {:.10g} to {:.10g}, not {:.7g}", name, low, high, value);
}

}  // namespace troupe
