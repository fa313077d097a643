#pragma once

#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// A measure of how alike two vectors are: their dot product, or a negated distance. The distance
/// of kComplex is the sum of the moduli of the differences, where each vector has its real half
/// first.
enum class Similarity { kDot, kL1, kL2, kComplex };

/// Scores each row of `queries` against each row of `candidates`.
void score_pairs(Similarity similarity, InputView queries, InputView candidates, OutputView scores);

/// The backward pass of `score_pairs`. It adds to the gradients of the queries and the candidates.
void score_pairs_backward(Similarity similarity, InputView queries, InputView candidates,
                          InputView score_gradients, OutputView query_gradients,
                          OutputView candidate_gradients);

}  // namespace troupe
