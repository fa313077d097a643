#pragma once

#include <cstdint>
#include <span>

namespace troupe {

/// One table's rows, with their gradients one after another.
struct SteppedRows {
  std::span<const float* const> pulled;
  /// Null when only scoring.
  float* gradients;
  /// A row is read as its pulled value less this times its gradient so far. 0 when only scoring.
  float rate;
};

/// A batch's words in order, as numbers of rows.
struct WordWindows {
  /// The words in [begin, end), but for the centre, each predict the centre.
  struct Window {
    uint32_t begin;
    uint32_t end;
    float importance;
  };
  /// One for each word, of which it is the centre.
  std::span<const Window> windows;
  const uint32_t* words;
  /// For each window: the centre's context row, and then those of its negatives.
  const uint32_t* contexts;
  size_t contexts_each;
  size_t width;
};

/// Returns the sum of the pairs' losses, and writes its gradient for every row. A negative that is
/// the centre itself is left out.
double train_windows(const WordWindows& text, const SteppedRows& words,
                     const SteppedRows& contexts);

}  // namespace troupe
