#include "runtime/nn/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

class Concat final : public Layer {
 public:
  Concat(std::vector<Matrix*> inputs, Matrix& output)
      : inputs_(std::move(inputs)), output_(output) {}

  void forward(const Step& step) override {
    float* out = output_.start_forward(step.records);
    for (const Matrix* input : inputs_) {
      copy_rows({input->values.data(), input->width}, {out, output_.width}, step.records,
                input->width, Write::kOver);
      out += input->width;
    }
  }

  void backward(const Step& step) override {
    const float* gradients = output_.gradients.data();
    for (Matrix* input : inputs_) {
      if (input->wants_gradient) {
        const Write write = input->start_backward();
        copy_rows({gradients, output_.width}, {input->gradients.data(), input->width}, step.records,
                  input->width, write);
      }
      gradients += input->width;
    }
  }

 private:
  std::vector<Matrix*> inputs_;
  Matrix& output_;
};

}  // namespace

void wire_concat(Wiring& wiring) {
  std::vector<Matrix*> inputs = wiring.matrix_inputs();
  size_t width = 0;
  for (const Matrix* input : inputs) width += input->width;
  Matrix& output = wiring.make_matrix(width, std::ranges::any_of(inputs, &Matrix::wants_gradient));
  wiring.add<Concat>(std::move(inputs), output);
}

}  // namespace troupe
