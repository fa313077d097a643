#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

class Concat final : public Layer {
 public:
  Concat(std::vector<Matrix*> inputs, Matrix& output)
      : inputs_(std::move(inputs)), output_(output) {}

  void forward(const Step& /*step*/) override {
    const OutputView output = output_.start_forward(inputs_[0]->records);
    for (size_t column = 0; const Matrix* input : inputs_) {
      copy(input->value(), output.part(0, column, input->records, input->width), Write::kOver);
      column += input->width;
    }
  }

  void backward(const Step& /*step*/) override {
    for (size_t column = 0; Matrix * input : inputs_) {
      if (input->wants_gradient) {
        const auto [gradient, write] = input->start_backward();
        copy(output_.gradient().part(0, column, input->records, input->width), gradient, write);
      }
      column += input->width;
    }
  }

 private:
  std::vector<Matrix*> inputs_;
  Matrix& output_;
};

}  // namespace

void wire_concat(Wiring& wiring) {
  std::vector<Matrix*> inputs = wiring.alike_inputs();
  size_t width = 0;
  for (const Matrix* input : inputs) width += input->width;
  Matrix& output =
      wiring.make_like(*inputs[0], width, std::ranges::any_of(inputs, &Matrix::wants_gradient));
  wiring.add<Concat>(std::move(inputs), output);
}

}  // namespace troupe
