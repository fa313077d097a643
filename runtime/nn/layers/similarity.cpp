#include <cmath>

#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Computes the dot product of two vectors, or their cosine.
class DotOrCosine final : public Layer {
 public:
  DotOrCosine(bool cosine, Matrix& left, Matrix& right, Matrix& output)
      : cosine_(cosine), sides_{&left, &right}, output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(sides_[0]->records);
    inverse_lengths_.resize(output_.records);
    for (size_t row = 0; row < output_.records; ++row) {
      const auto product = [&](size_t a, size_t b) {
        return dot(sides_[a]->row(row), sides_[b]->row(row), sides_[0]->width);
      };
      std::array<float, 2>& inverses = inverse_lengths_[row];
      for (const size_t side : {0, 1}) {
        const float square = cosine_ ? product(side, side) : 1;
        inverses[side] = square < kLeastSquare ? 0 : 1 / std::sqrt(square);
      }
      output_.values[row] = product(0, 1) * inverses[0] * inverses[1];
    }
  }

  void backward(const Step& /*step*/) override {
    for (const size_t side : {0, 1}) {
      Matrix& own = *sides_[side];
      if (!own.wants_gradient) continue;
      own.gradient_sums();
      for (size_t row = 0; row < output_.records; ++row) {
        const std::span to(own.gradient_row(row), own.width);
        const std::array<float, 2> inverses = inverse_lengths_[row];
        const float scale = output_.gradients[row] * inverses[side];
        add_scaled(sides_[1 - side]->row(row), scale * inverses[1 - side], to);
        if (cosine_) add_scaled(own.row(row), -scale * inverses[side] * output_.values[row], to);
      }
    }
  }

 private:
  /// A vector whose squared length is below this has a cosine of 0 with any other, and gets no
  /// gradient.
  static constexpr float kLeastSquare = 1e-16F;

  bool cosine_;
  std::array<Matrix*, 2> sides_;
  Matrix& output_;
  std::vector<std::array<float, 2>> inverse_lengths_;
};

}  // namespace

void wire_similarity(Wiring& wiring) {
  wiring.require_inputs(2);
  const std::vector<Matrix*> inputs = wiring.alike_inputs();
  wiring.require_same_width(inputs);
  wiring.add<DotOrCosine>(
      wiring.layer().has_cosine(), *inputs[0], *inputs[1],
      wiring.make_like(*inputs[0], 1, std::ranges::any_of(inputs, &Matrix::wants_gradient)));
}

}  // namespace troupe
