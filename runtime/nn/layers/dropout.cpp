#include "runtime/base/hash.hpp"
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
    for_each_factor(step,
                    [&](size_t i, float factor) { output_.values[i] = input_.values[i] * factor; });
  }

  void backward(const Step& step) override {
    if (!input_.wants_gradient) return;
    float* sums = input_.gradient_sums().data;
    for_each_factor(step,
                    [&](size_t i, float factor) { sums[i] += output_.gradients[i] * factor; });
  }

 private:
  /// Calls `visit(index, factor)` for each value. The factors come from the batch's seed, so the
  /// backward pass draws the same ones as the forward pass.
  template <class Visit>
  void for_each_factor(const Step& step, Visit visit) const {
    Random random{step.batch.seed(), salt_};
    const auto dropped = static_cast<uint64_t>(rate_ * 0x1p64);
    const std::array factors{0.0F, 1 / (1 - rate_)};
    for (size_t i = 0; i < input_.values.size(); ++i)
      visit(i, factors[random.next() >= dropped ? 1 : 0]);
  }

  float rate_;
  uint64_t salt_;
  Matrix& input_;
  Matrix& output_;
};

}  // namespace

void wire_dropout(Wiring& wiring) {
  require_within("its rate", wiring.layer().dropout().rate(), 0, 0.999);
  Matrix& input = wiring.any_input();
  wiring.add<Dropout>(wiring.layer(), input,
                      wiring.make_like(input, input.width, input.wants_gradient));
}

}  // namespace troupe
