#pragma once

#include <functional>

#include "runtime/kernels/pair_scores.hpp"
#include "runtime/nn/gathered_rows.hpp"

namespace troupe {

/// Ranks each query's answer among `candidates`, which are collected but need not be gathered. A
/// rank is 1 plus the others that score at least as high and for which `is_right(query, id)` is
/// false.
pb::Ranks rank_answers(const Step& step, Similarity similarity, const Matrix& queries,
                       const GatheredRows& answers, const GatheredRows& candidates,
                       const std::function<bool(size_t, uint64_t)>& is_right);

}  // namespace troupe
