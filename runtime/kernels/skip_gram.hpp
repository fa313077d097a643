#pragma once

#include <cstdint>
#include <span>

namespace troupe {

/// One table's pulled rows, and the place for their gradients.
struct SteppedRows {
  std::span<const float* const> pulled;
  /// The rows' gradients, one after another. It is null when only scoring.
  float* gradients;
  /// The rate of the SGD steps within the batch: a row reads as its pulled value, minus this times
  /// its gradient so far. It is 0 if no such steps are taken, as when only scoring.
  float rate;
};

/// A batch's words in order, as row numbers, with the window around each.
struct WordWindows {
  /// Each word in [begin, end), other than the centre, predicts the centre.
  struct Window {
    uint32_t begin;
    uint32_t end;
    float importance;
  };
  /// Window i has word i as its centre.
  std::span<const Window> windows;
  const uint32_t* words;
  /// Each window has `contexts_each` context rows here: the centre's, and then those of its
  /// negatives.
  const uint32_t* contexts;
  size_t contexts_each;
  size_t width;
};

/// Returns the sum of the skip-gram losses of all pairs, and in training writes that sum's gradient
/// for every row. A negative that is the centre itself is left out.
double train_windows(const WordWindows& text, const SteppedRows& words,
                     const SteppedRows& contexts);

}  // namespace troupe
