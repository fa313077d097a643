#pragma once

#include <string_view>

namespace troupe {

/// How the updates of trainers that work at the same time are combined: the job's --mode.
enum class Mode {
  /// Each run's gradients are applied as soon as they arrive.
  kAsync,
  /// The runs of a step all see the same weights, and their sum is applied as one update.
  kSync,
  /// A trainer takes several SGD steps on its own copy of the weights, and pushes the difference.
  kGeo,
};

/// Returns the mode with this name, as a job stores it. Throws a UsageError that lists the modes if
/// there is no such mode.
Mode parse_mode(std::string_view name);

}  // namespace troupe
