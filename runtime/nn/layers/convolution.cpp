#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Puts each row of a sequence side by side with its neighbours, padding with zeros beyond the ends
/// of its record. A fully connected layer over the result is a convolution.
class Neighbourhoods final : public Layer {
 public:
  Neighbourhoods(size_t window, Matrix& input, Matrix& output)
      : window_(window), input_(input), output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(input_.records);
    for_each_row([&](size_t row, size_t column, size_t first, size_t floats) {
      if (floats < output_.width) std::fill_n(output_.row(row), output_.width, 0.0F);
      std::copy_n(input_.row(first), floats, output_.row(row) + column);
    });
  }

  void backward(const Step& /*step*/) override {
    input_.gradient_sums();
    for_each_row([&](size_t row, size_t column, size_t first, size_t floats) {
      add_scaled(output_.gradient_row(row) + column, 1, {input_.gradient_row(first), floats});
    });
  }

 private:
  /// Calls `visit(row, column, first, floats)` for each row. The row's window covers `floats`
  /// floats from input row `first`, and they belong at `column` of the output row.
  template <class Visit>
  void for_each_row(Visit visit) const {
    const size_t before = window_ / 2;
    for (size_t begin = 0; const size_t end : *input_.ends) {
      for (size_t row = begin; row < end; ++row) {
        const size_t first = std::max(row, begin + before) - before;
        const size_t last = std::min(row + window_ - before, end);
        visit(row, (first + before - row) * input_.width, first, (last - first) * input_.width);
      }
      begin = end;
    }
  }

  size_t window_;
  Matrix& input_;
  Matrix& output_;
};

}  // namespace

void wire_convolution(Wiring& wiring) {
  const pb::Convolution& settings = wiring.layer().convolution();
  require_within("its window", settings.window(), 1, 64);
  Matrix& input = wiring.sequence_input();
  Matrix& windows = wiring.make_like(input, settings.window() * input.width, true);
  wiring.add<Neighbourhoods>(settings.window(), input, windows);
  wire_dense(wiring, windows, settings.width(), settings.activation());
}

}  // namespace troupe
