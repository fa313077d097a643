#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

class Activation final : public Layer {
 public:
  Activation(pb::Function function, Matrix& input, Matrix& output)
      : function_(function), input_(input), output_(output) {}

  void forward(const Step& /*step*/) override {
    copy(input_.value(), output_.start_forward(input_.records), Write::kOver);
    activate(function_, output_.values, {});
  }

  void backward(const Step& /*step*/) override {
    if (!input_.wants_gradient) return;
    activate_backward(function_, output_.values.data(), output_.gradients, {});
    const auto [gradient, write] = input_.start_backward();
    copy(output_.gradient(), gradient, write);
  }

 private:
  pb::Function function_;
  Matrix& input_;
  Matrix& output_;
};

}  // namespace

void wire_activation(Wiring& wiring) {
  Matrix& input = wiring.any_input();
  const pb::Function function = wiring.layer().activation().function();
  Matrix& output = wiring.make_like(input, input.width, input.wants_gradient);
  output.is_probability = function == pb::SIGMOID;
  wiring.add<Activation>(function, input, output);
}

}  // namespace troupe
