#include "runtime/nn/layers/kinds.hpp"
#include "runtime/nn/losses/record_losses.hpp"

namespace troupe {
namespace {

/// The loss of a regression. If the labels are standardised, so are its input and its loss, but its
/// predictions are in the labels' own units.
class SquaredError final : public Layer {
 public:
  SquaredError(Matrix& input, std::optional<NumberScale> scale, Outcome& outcome)
      : input_(input), scale_(std::move(scale)), outcome_(outcome) {}

  void forward(const Step& step) override {
    outcome_.predictions.start_forward(step.records);
    outcome_.predictions.values = input_.values;
    outcome_.loss = 0;
    pb::TargetSums& sums = *outcome_.counts.mutable_targets();
    sums.Clear();
    if (scale_) {
      sums.set_spread(scale_->spread);
      for (float& value : outcome_.predictions.values)
        value = static_cast<float>(scale_->centre + scale_->spread * value);
    }
    for (size_t record = 0; const float target : step.batch.targets()) {
      outcome_.loss += count_error(input_.values[record++], target, sums);
    }
  }

  void backward(const Step& step) override {
    float* sums = input_.gradient_sums().data;
    for (size_t record = 0; const float target : step.batch.targets()) {
      sums[record] += 2 * (input_.values[record] - target) * step.share(record);
      ++record;
    }
  }

 private:
  Matrix& input_;
  std::optional<NumberScale> scale_;
  Outcome& outcome_;
};

}  // namespace

void wire_squared_error(Wiring& wiring) {
  Matrix& input = wiring.matrix_input();
  require_single(input);
  require_parameters(input);
  wiring.add<SquaredError>(input, wiring.schema().target, wiring.make_outcome(1));
}

}  // namespace troupe
