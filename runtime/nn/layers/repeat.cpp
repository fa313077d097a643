#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Copies each record's vector to each of that record's positions in a sequence.
class RepeatAlong final : public Layer {
 public:
  RepeatAlong(Matrix& input, Matrix& along, Matrix& output)
      : input_(input), along_(along), output_(output) {}

  void forward(const Step& /*step*/) override {
    const OutputView output = output_.start_forward(along_.records);
    for_each_record(along_, [&](size_t record, uint32_t begin, uint32_t end) {
      for (uint32_t row = begin; row < end; ++row)
        std::copy_n(input_.row(record), input_.width, &output.at(row, 0));
    });
  }

  void backward(const Step& /*step*/) override {
    // The sequence's values play no part, so its gradients are zeros unless another layer reads it.
    along_.gradient_sums();
    if (!input_.wants_gradient) return;
    input_.gradient_sums();
    for_each_record(along_, [&](size_t record, uint32_t begin, uint32_t end) {
      for (uint32_t row = begin; row < end; ++row)
        add_scaled(output_.gradient_row(row), 1, {input_.gradient_row(record), input_.width});
    });
  }

 private:
  Matrix& input_;
  Matrix& along_;
  Matrix& output_;
};

}  // namespace

void wire_repeat(Wiring& wiring) {
  wiring.require_inputs(2);
  Matrix& input = wiring.matrix_input(0);
  Matrix& along = wiring.sequence_input(1);
  wiring.add<RepeatAlong>(input, along, wiring.make_like(along, input.width, true));
}

}  // namespace troupe
