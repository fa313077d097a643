#include <cmath>

#include "runtime/error.hpp"
#include "runtime/nn/kernels/elementwise.hpp"
#include "runtime/nn/kernels/products.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// output = function(input x weights + bias), with weights stored as [inputs, outputs].
class FullyConnected final : public Layer {
 public:
  FullyConnected(pb::Function function, size_t weights, size_t bias, Matrix& input, Matrix& output)
      : function_(function), weights_(weights), bias_(bias), input_(input), output_(output) {}

  void forward(const Step& step) override {
    multiply(input_.value(), weights(step), output_.start_forward(step.records), Write::kOver);
    activate(function_, output_.values, {step.exchange[bias_].matrix, output_.width});
  }

  void backward(const Step& step) override {
    activate_backward(function_, output_.values.data(), output_.gradients,
                      step.exchange[bias_].gradients);
    multiply(input_.value().transpose(), output_.gradient(),
             {step.exchange[weights_].gradients.data(), input_.width, output_.width}, Write::kOver);
    if (!input_.wants_gradient) return;
    const auto [gradient, write] = input_.start_backward();
    multiply(output_.gradient(), weights(step).transpose(), gradient, write);
  }

 private:
  InputView weights(const Step& step) const {
    return {step.exchange[weights_].matrix, input_.width, output_.width};
  }

  pb::Function function_;
  size_t weights_;
  size_t bias_;
  Matrix& input_;
  Matrix& output_;
};

std::vector<size_t> widths_of(const pb::FullyConnected& settings, const Schema& schema) {
  if (settings.per_class() == !settings.width().empty()) {
    throw Error("it needs either a width or per_class: true");
  }
  if (!settings.per_class()) return {settings.width().begin(), settings.width().end()};
  if (schema.classes.empty()) throw Error("per_class needs a softmax_cross_entropy loss");
  return {schema.classes.size()};
}

}  // namespace

void wire_fully_connected(Wiring& wiring) {
  const pb::FullyConnected& settings = wiring.layer().fully_connected();
  const std::vector<size_t> widths = widths_of(settings, wiring.schema());
  Matrix* input = &wiring.matrix_input();
  for (size_t i = 0; i < widths.size(); ++i) {
    const std::string prefix = widths.size() == 1 ? "" : fmt::format("{}.", i + 1);
    const float range = settings.has_init_range()
                            ? settings.init_range()
                            : std::sqrt(6 / static_cast<float>(input->width + widths[i]));
    const size_t weights = wiring.make_dense(prefix + "weights", input->width, widths[i], range);
    const size_t bias = wiring.make_dense(prefix + "bias", 1, widths[i], 0);
    Matrix& output = wiring.make_matrix(widths[i], true);
    output.is_probability = settings.activation() == pb::SIGMOID;
    wiring.add<FullyConnected>(settings.activation(), weights, bias, *input, output);
    input = &output;
  }
}

}  // namespace troupe
