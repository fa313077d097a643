#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

class SquaredError final : public Layer {
 public:
  SquaredError(Matrix& input, Outcome& outcome) : input_(input), outcome_(outcome) {}

  void forward(const Step& step) override {
    outcome_.predictions.start_forward(step.records);
    outcome_.predictions.values = input_.values;
    outcome_.loss = 0;
    for (size_t record = 0; const float target : step.batch.targets()) {
      const double error = input_.values[record++] - target;
      outcome_.loss += error * error;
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
  Outcome& outcome_;
};

}  // namespace

void wire_squared_error(Wiring& wiring) {
  Matrix& input = wiring.matrix_input();
  require_single(input);
  require_parameters(input);
  wiring.add<SquaredError>(input, wiring.make_outcome(1));
}

}  // namespace troupe
