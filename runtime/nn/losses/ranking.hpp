#pragma once

#include <functional>

#include "runtime/kernels/pair_scores.hpp"
#include "runtime/nn/gathered_rows.hpp"

namespace troupe {

/// Ranks each query's answer among `candidates`, which must be collected but need not be gathered.
/// A rank is 1 plus the number of other candidates that score at least as high, not counting those
/// for which `is_right(query, id)` is true.
pb::Ranks rank_answers(const Step& step, Similarity similarity, const Matrix& queries,
                       const GatheredRows& answers, const GatheredRows& candidates,
                       const std::function<bool(size_t, uint64_t)>& is_right);

}  // namespace troupe
