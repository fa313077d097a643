#include "runtime/base/error.hpp"
#include "runtime/kernels/products.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// An input whose every row holds a matrix. `rows` and `columns` are that matrix's shape as it is
/// stored, and `transposed` says whether the product takes its transpose.
struct ProductOperand {
  Matrix& input;
  size_t rows;
  size_t columns;
  bool transposed;

  /// Returns the matrix of one row, as the product takes it.
  InputView value(size_t row) const {
    const InputView stored{input.row(row), rows, columns};
    return transposed ? stored.transpose() : stored;
  }

  /// Adds a b, which is the gradient of `value(row)`, to the gradient of the stored matrix.
  void add_gradient(size_t row, InputView a, InputView b) const {
    const OutputView sums{input.gradient_row(row), rows, columns};
    transposed ? multiply(b.transpose(), a.transpose(), sums, Write::kAdd)
               : multiply(a, b, sums, Write::kAdd);
  }
};

/// Multiplies the two matrices that its inputs hold for each record.
class MatrixProduct final : public Layer {
 public:
  MatrixProduct(ProductOperand left, ProductOperand right, size_t rows, Matrix& output)
      : left_(left), right_(right), rows_(rows), columns_(output.width / rows), output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(left_.input.records);
    for (size_t row = 0; row < output_.records; ++row) {
      multiply(left_.value(row), right_.value(row), {output_.row(row), rows_, columns_},
               Write::kOver);
    }
  }

  void backward(const Step& /*step*/) override {
    for (Matrix* input : {&left_.input, &right_.input}) {
      if (input->wants_gradient) input->gradient_sums();
    }
    for (size_t row = 0; output_.wants_gradient && row < output_.records; ++row) {
      const InputView gradient{output_.gradient_row(row), rows_, columns_};
      if (left_.input.wants_gradient)
        left_.add_gradient(row, gradient, right_.value(row).transpose());
      if (right_.input.wants_gradient)
        right_.add_gradient(row, left_.value(row).transpose(), gradient);
    }
  }

 private:
  ProductOperand left_;
  ProductOperand right_;
  size_t rows_;
  size_t columns_;
  Matrix& output_;
};

}  // namespace

void wire_matrix_product(Wiring& wiring) {
  const pb::MatrixProduct& settings = wiring.layer().matrix_product();
  wiring.require_inputs(2);
  const std::vector<Matrix*> inputs = wiring.alike_inputs();
  const size_t inner = settings.inner();
  require_within("inner", static_cast<double>(inner), 1, Wiring::kMaxWidth);
  for (int i = 0; const Matrix* input : inputs) {
    if (input->width == 0 || input->width % inner != 0) {
      throw Error("its input {} has width {}, which does not divide into rows of inner = {}",
                  quote(wiring.layer().input(i)), input->width, inner);
    }
    ++i;
  }
  const size_t rows = inputs[0]->width / inner;
  const size_t columns = inputs[1]->width / inner;
  require_within("the size of its product", static_cast<double>(rows * columns), 1,
                 Wiring::kMaxWidth);
  const auto operand = [](Matrix& input, size_t height, size_t width, bool transposed) {
    return transposed ? ProductOperand{input, width, height, true}
                      : ProductOperand{input, height, width, false};
  };
  wiring.add<MatrixProduct>(operand(*inputs[0], rows, inner, settings.transpose_left()),
                            operand(*inputs[1], inner, columns, settings.transpose_right()), rows,
                            wiring.make_like(*inputs[0], rows * columns,
                                             std::ranges::any_of(inputs, &Matrix::wants_gradient)));
}

}  // namespace troupe
