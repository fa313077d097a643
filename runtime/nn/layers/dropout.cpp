#include "runtime/base/hash.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// In training, zeroes values at random and scales the others up to keep the mean. Otherwise it
/// passes its input through.
class Dropout final : public Layer {
 public:
  Dropout(const pb::Layer& layer, Matrix& input, Matrix& output)
      : rate_(layer.dropout().rate()),
        salt_(stable_hash(layer.name())),
        input_(input),
        output_(output) {}

  void forward(const Step& step) override {
    output_.start_forward(input_.records);
    if (step.purpose != Purpose::kTrain) return void(output_.values = input_.values);
    draw_factors(step);
    multiply_elements(input_.values.data(), factors_.data(), output_.values, Write::kOver);
  }

  void backward(const Step& /*step*/) override {
    if (!input_.wants_gradient) return;
    const Write write = input_.start_backward().second;
    multiply_elements(output_.gradients.data(), factors_.data(), input_.gradients, write);
  }

 private:
  /// Draws a factor for each value from the batch's seed.
  void draw_factors(const Step& step) {
    Random random{step.batch.seed(), salt_};
    const auto dropped = static_cast<uint64_t>(rate_ * 0x1p64);
    const std::array choices{0.0F, 1 / (1 - rate_)};
    factors_.resize(input_.values.size());
    for (float& factor : factors_) factor = choices[random.next() >= dropped ? 1 : 0];
  }

  float rate_;
  uint64_t salt_;
  Matrix& input_;
  Matrix& output_;
  Floats factors_;
};

}  // namespace

void wire_dropout(Wiring& wiring) {
  require_within("its rate", wiring.layer().dropout().rate(), 0, 0.999);
  Matrix& input = wiring.any_input();
  wiring.add<Dropout>(wiring.layer(), input,
                      wiring.make_like(input, input.width, input.wants_gradient));
}

}  // namespace troupe
