#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Computes the loss max(0, margin - higher + lower). Its prediction is the score `higher`.
class Hinge final : public Layer {
 public:
  Hinge(float margin, Matrix& higher, Matrix& lower, Outcome& outcome)
      : margin_(margin), higher_(higher), lower_(lower), outcome_(outcome) {}

  void forward(const Step& step) override {
    outcome_.predictions.start_forward(step.records);
    outcome_.predictions.values = higher_.values;
    outcome_.loss = 0;
    uint32_t correct = 0;
    for (size_t record = 0; record < step.records; ++record) {
      // With its arguments in this order, std::max passes a NaN on.
      outcome_.loss += std::max(shortfall(record), 0.0F);
      correct += higher_.values[record] > lower_.values[record] ? 1 : 0;
    }
    outcome_.counts.set_correct(correct);
  }

  void backward(const Step& step) override {
    float* of_higher = higher_.gradient_sums().data;
    float* of_lower = lower_.gradient_sums().data;
    for (size_t record = 0; record < step.records; ++record) {
      const float slope = shortfall(record) > 0 ? step.share(record) : 0;
      of_higher[record] -= slope;
      of_lower[record] += slope;
    }
  }

 private:
  float shortfall(size_t record) const {
    return margin_ - higher_.values[record] + lower_.values[record];
  }

  float margin_;
  Matrix& higher_;
  Matrix& lower_;
  Outcome& outcome_;
};

}  // namespace

void wire_hinge(Wiring& wiring) {
  wiring.require_inputs(2);
  Matrix& higher = wiring.matrix_input(0);
  Matrix& lower = wiring.matrix_input(1);
  require_single(higher);
  require_single(lower);
  require_parameters(higher.wants_gradient ? higher : lower);
  require_within("its margin", wiring.layer().hinge().margin(), 0, 1e9);
  wiring.add<Hinge>(wiring.layer().hinge().margin(), higher, lower, wiring.make_outcome(1));
}

}  // namespace troupe
