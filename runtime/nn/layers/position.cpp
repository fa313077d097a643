#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Adds a learned vector to each row of a sequence, chosen by the row's distance from the end.
class AddPosition final : public Layer {
 public:
  AddPosition(uint32_t length, size_t weights, Matrix& input, Matrix& output)
      : length_(length), weights_(weights), input_(input), output_(output) {}

  void forward(const Step& step) override {
    copy(input_.value(), output_.start_forward(input_.records), Write::kOver);
    const float* weights = step.exchange[weights_].matrix;
    for_each_row([&](uint32_t row, size_t offset) {
      add_scaled(weights + offset, 1, {output_.row(row), output_.width});
    });
  }

  void backward(const Step& step) override {
    float* sums = step.exchange[weights_].gradient_sums();
    for_each_row([&](uint32_t row, size_t offset) {
      add_scaled(output_.gradient_row(row), 1, {sums + offset, output_.width});
    });
    const auto [gradient, write] = input_.start_backward();
    copy(output_.gradient(), gradient, write);
  }

 private:
  /// Calls `visit(row, offset)` for each row, whose vector starts at `offset` among the weights.
  template <class Visit>
  void for_each_row(Visit visit) const {
    for_each_record(input_, [&](size_t /*record*/, uint32_t begin, uint32_t end) {
      for (uint32_t row = begin; row < end; ++row)
        visit(row, (std::min(end - row, length_) - 1) * input_.width);
    });
  }

  uint32_t length_;
  size_t weights_;
  Matrix& input_;
  Matrix& output_;
};

}  // namespace

void wire_position(Wiring& wiring) {
  const uint32_t length = wiring.layer().position().length();
  require_within("its length", length, 1, Wiring::kMaxWidth);
  Matrix& input = wiring.sequence_input();
  const size_t weights = wiring.make_dense("weights", length, input.width, 0);
  wiring.add<AddPosition>(length, weights, input, wiring.make_like(input, input.width, true));
}

}  // namespace troupe
