#pragma once

// This folder holds the vector arithmetic that layers and optimisers run on. Kernels work on plain
// arrays of floats and on views of them, and know nothing of how tables are stored.
//
// Every kernel runs on the calling thread alone. Those that are written with Highway choose their
// instruction set at run time.

#include <algorithm>
#include <cstddef>

namespace troupe {

/// A view of a row-major matrix, or of its transpose. It does not own the data.
template <class T>
struct MatrixView {
  T* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  /// The distance, in elements, between rows as they lie in memory, before any transposing.
  size_t stride = columns;
  bool transposed = false;

  T& at(size_t row, size_t column) const {
    return data[transposed ? column * stride + row : row * stride + column];
  }

  MatrixView transpose() const { return {data, columns, rows, stride, !transposed}; }

  /// Returns the part that starts at (row, column) and is `height` x `width`, or smaller if it
  /// meets the matrix's edge.
  MatrixView part(size_t row, size_t column, size_t height, size_t width) const {
    return {data + (transposed ? column * stride + row : row * stride + column),
            std::min(height, rows - row), std::min(width, columns - column), stride, transposed};
  }
};

using InputView = MatrixView<const float>;
using OutputView = MatrixView<float>;

}  // namespace troupe
