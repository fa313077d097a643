#pragma once

#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// How alike two vectors are: their dot product, or minus a distance. kComplex adds up the moduli
/// of the differences, with each vector's real half first.
enum class Similarity { kDot, kL1, kL2, kComplex };

/// Scores each row of `queries` against each of `candidates`.
void score_pairs(Similarity similarity, InputView queries, InputView candidates, OutputView scores);

/// The way back. It adds to both gradients.
void score_pairs_backward(Similarity similarity, InputView queries, InputView candidates,
                          InputView score_gradients, OutputView query_gradients,
                          OutputView candidate_gradients);

}  // namespace troupe
