#pragma once

#include "runtime/data/profile/parsed_sample.hpp"

namespace troupe {

/// Returns the centre, the spread and the quantiles of `numbers`, leaving out those that are NaN.
pb::Distribution distribution_of(std::vector<double> numbers);

/// Fills in the input's `numbers`, with a distribution for each of a table's float slots.
void learn_numbers(const ParsedSample& sample, pb::Input& input);

/// Fills in the input's `values` and `value_divisor` if the values of some ids would make a model
/// diverge, or would be too faint for it. Data whose values are all moderate is left as it is.
void learn_values(const ParsedSample& sample, pb::Input& input);

}  // namespace troupe
