#include "runtime/kernels/layer_norm.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Standardises each row, and applies a gain and a bias. The gain is stored as an offset from 1, so
/// that it starts at 0 and a penalty pulls it towards no change.
class LayerNormalisation final : public Layer {
 public:
  LayerNormalisation(float epsilon, size_t gain, size_t bias, Matrix& input, Matrix& output)
      : epsilon_(epsilon), gain_(gain), bias_(bias), input_(input), output_(output) {}

  void forward(const Step& step) override {
    moments_.resize(input_.records);
    layer_norm(rows(step), step.exchange[bias_].matrix, epsilon_,
               output_.start_forward(input_.records).data);
  }

  void backward(const Step& step) override {
    const auto [gradient, write] = input_.start_backward();
    layer_norm_backward(rows(step), output_.gradients.data(), step.exchange[gain_].gradient_sums(),
                        step.exchange[bias_].gradient_sums(), gradient.data, write);
  }

 private:
  NormedRows rows(const Step& step) {
    return {input_.value(), step.exchange[gain_].matrix, moments_.data()};
  }

  float epsilon_;
  size_t gain_;
  size_t bias_;
  Matrix& input_;
  Matrix& output_;
  std::vector<RowMoments> moments_;
};

}  // namespace

void wire_layer_norm(Wiring& wiring) {
  const float epsilon = wiring.layer().layer_norm().epsilon();
  require_within("epsilon", epsilon, 1e-20, 1);
  Matrix& input = wiring.any_input();
  const size_t gain = wiring.make_dense("gain", 1, input.width, 0);
  const size_t bias = wiring.make_dense("bias", 1, input.width, 0);
  wiring.add<LayerNormalisation>(epsilon, gain, bias, input,
                                 wiring.make_like(input, input.width, true));
}

}  // namespace troupe
