#include "runtime/data/records/objective.hpp"

#include <array>

#include "runtime/base/error.hpp"

namespace troupe {

Objective parse_objective(std::string_view name) {
  for (const Objective objective :
       {Objective::kBinary, Objective::kMulticlass, Objective::kRegression}) {
    if (name == name_of(objective)) return objective;
  }
  throw UsageError("there is no objective {}\n  choose one of binary, multiclass, regression",
                   quote(name));
}

const char* name_of(Objective objective) {
  return std::array{"binary", "multiclass", "regression"}.at(static_cast<size_t>(objective));
}

}  // namespace troupe
