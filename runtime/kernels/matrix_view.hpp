#pragma once

#include <algorithm>
#include <cstddef>

namespace troupe {

/// A row-major matrix, or the transpose of one.
template <class T>
struct MatrixView {
  T* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  /// Between the rows of what is in memory.
  size_t stride = columns;
  bool transposed = false;

  T& at(size_t row, size_t column) const {
    return data[transposed ? column * stride + row : row * stride + column];
  }

  MatrixView transpose() const { return {data, columns, rows, stride, !transposed}; }

  /// At most `height` x `width` from (row, column).
  MatrixView part(size_t row, size_t column, size_t height, size_t width) const {
    return {data + (transposed ? column * stride + row : row * stride + column),
            std::min(height, rows - row), std::min(width, columns - column), stride, transposed};
  }
};

using InputView = MatrixView<const float>;
using OutputView = MatrixView<float>;

}  // namespace troupe
