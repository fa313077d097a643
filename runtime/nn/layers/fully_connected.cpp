#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/kernels/alike_rows.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/kernels/products.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Computes function(input x weights + bias). The weights are stored as [inputs, outputs].
class FullyConnected final : public Layer {
 public:
  FullyConnected(pb::Function function, size_t weights, size_t bias, Matrix& input, Matrix& output)
      : function_(function), weights_(weights), bias_(bias), input_(input), output_(output) {}

  void forward(const Step& step) override {
    const OutputView sums = output_.start_forward(input_.records);
    step.has_alike_records
        ? multiply_alike_rows(input_.value(), weights(step), sums)
        : multiply(input_.value(), weights(step), sums, Write::kOver, step.operands);
    activate(function_, output_.values, {step.exchange[bias_].matrix, output_.width});
  }

  void backward(const Step& step) override {
    bias_gradients_.resize(output_.width);
    activate_backward(function_, output_.values.data(), output_.gradients, bias_gradients_);
    add_scaled(bias_gradients_.data(), 1, {step.exchange[bias_].gradient_sums(), output_.width});
    multiply(input_.value().transpose(), output_.gradient(),
             {step.exchange[weights_].gradients.data(), input_.width, output_.width},
             step.exchange[weights_].start_gradients(), step.operands);
    if (!input_.wants_gradient) return;
    const auto [gradient, write] = input_.start_backward();
    multiply(output_.gradient(), weights(step).transpose(), gradient, write, step.operands);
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
  Floats bias_gradients_;
};

std::vector<size_t> widths_of(const pb::FullyConnected& settings, const Schema& schema,
                              size_t input_width) {
  if (settings.same_width()) {
    if (settings.per_class() || !settings.width().empty())
      throw Error("same_width replaces the width and per_class");
    return {input_width};
  }
  if (settings.per_class() == !settings.width().empty()) {
    throw Error("it needs either a width or per_class: true");
  }
  if (!settings.per_class()) return {settings.width().begin(), settings.width().end()};
  if (schema.classes.empty()) throw Error("per_class needs a softmax_cross_entropy loss");
  return {schema.classes.size()};
}

}  // namespace

float usual_range(size_t rows, size_t width) {
  return std::sqrt(6 / static_cast<float>(rows + width));
}

Matrix& wire_dense(Wiring& wiring, Matrix& input, size_t width, pb::Function function,
                   const std::string& prefix) {
  const pb::FullyConnected& settings = wiring.layer().fully_connected();
  const float range =
      settings.has_init_range() ? settings.init_range() : usual_range(input.width, width);
  const size_t weights = wiring.make_dense(prefix + "weights", input.width, width, range);
  const size_t bias = wiring.make_dense(prefix + "bias", 1, width, 0);
  Matrix& output = wiring.make_like(input, width, true);
  output.is_probability = function == pb::SIGMOID;
  wiring.add<FullyConnected>(function, weights, bias, input, output);
  return output;
}

void wire_fully_connected(Wiring& wiring) {
  const pb::FullyConnected& settings = wiring.layer().fully_connected();
  Matrix* input = &wiring.any_input();
  const std::vector<size_t> widths = widths_of(settings, wiring.schema(), input->width);
  for (size_t i = 0; i < widths.size(); ++i) {
    input = &wire_dense(wiring, *input, widths[i], settings.activation(),
                        widths.size() == 1 ? "" : fmt::format("{}.", i + 1));
  }
}

}  // namespace troupe
