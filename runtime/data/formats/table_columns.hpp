#pragma once

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// Finds the label column, and guesses the kind of every other column from its name and the sample.
void describe_table(pb::Input& input, const std::function<const RowSample&()>& sample);

}  // namespace troupe
