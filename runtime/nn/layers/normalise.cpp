#include <cmath>

#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Divides each row by its length.
class UnitLength final : public Layer {
 public:
  UnitLength(Matrix& input, Matrix& output) : input_(input), output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(input_.records);
    std::ranges::fill(output_.values, 0.0F);
    lengths_.resize(input_.records);
    for (size_t row = 0; row < input_.records; ++row) {
      const float* x = input_.row(row);
      lengths_[row] = std::max(std::sqrt(dot(x, x, input_.width)), kLeastLength);
      add_scaled(x, 1 / lengths_[row], {output_.row(row), input_.width});
    }
  }

  void backward(const Step& /*step*/) override {
    if (!input_.wants_gradient) return;
    input_.gradient_sums();
    for (size_t row = 0; row < input_.records; ++row) {
      const std::span sums(input_.gradient_row(row), input_.width);
      const float* gradient = output_.gradient_row(row);
      add_scaled(gradient, 1 / lengths_[row], sums);
      if (lengths_[row] <= kLeastLength) continue;
      const float* unit = output_.row(row);
      add_scaled(unit, -dot(unit, gradient, input_.width) / lengths_[row], sums);
    }
  }

 private:
  /// A shorter row is divided by this number, so a row of zeros stays as it is.
  static constexpr float kLeastLength = 1e-6F;

  Matrix& input_;
  Matrix& output_;
  std::vector<float> lengths_;
};

}  // namespace

void wire_normalise(Wiring& wiring) {
  Matrix& input = wiring.any_input();
  wiring.add<UnitLength>(input, wiring.make_like(input, input.width, input.wants_gradient));
}

}  // namespace troupe
