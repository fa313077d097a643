#pragma once

#include <string_view>

namespace troupe {

/// What a model that learns from labels predicts.
enum class Objective { kBinary, kMulticlass, kRegression };

/// Throws a UsageError that lists the objectives if `name` is not one of them.
Objective parse_objective(std::string_view name);
const char* name_of(Objective objective);

}  // namespace troupe
