#include "runtime/error.hpp"
#include "runtime/nn/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

class Add final : public Layer {
 public:
  Add(std::vector<Matrix*> inputs, Matrix& output) : inputs_(std::move(inputs)), output_(output) {}

  void forward(const Step& step) override {
    const OutputView output = output_.start_forward(step.records);
    Write write = Write::kOver;
    for (const Matrix* input : inputs_) {
      copy(input->value(), output, std::exchange(write, Write::kAdd));
    }
  }

  void backward(const Step& /*step*/) override {
    for (Matrix* input : inputs_) {
      if (!input->wants_gradient) continue;
      const auto [gradient, write] = input->start_backward();
      copy(output_.gradient(), gradient, write);
    }
  }

 private:
  std::vector<Matrix*> inputs_;
  Matrix& output_;
};

}  // namespace

void wire_add(Wiring& wiring) {
  std::vector<Matrix*> inputs = wiring.matrix_inputs();
  const size_t width = inputs[0]->width;
  for (int i = 0; const Matrix* input : inputs) {
    if (input->width != width) {
      throw Error("its inputs differ in width: {} has {} and {} has {}",
                  quote(wiring.layer().input(0)), width, quote(wiring.layer().input(i)),
                  input->width);
    }
    ++i;
  }
  Matrix& output = wiring.make_matrix(width, std::ranges::any_of(inputs, &Matrix::wants_gradient));
  wiring.add<Add>(std::move(inputs), output);
}

}  // namespace troupe
