// This example is the troupe command with one more layer: a ReLU whose slope below 0 is learnt for
// each column.
//
//   custom_layer train --model apps/examples/custom_layer.txtpb --format criteo --train days/

#include "troupe/cli.hpp"
#include "troupe/extensions.hpp"

namespace {

/// A layer does not store its parameters. Each step brings their current values from the shards,
/// and takes their gradients back.
class Prelu final : public troupe::Layer {
 public:
  Prelu(troupe::Matrix& input, troupe::Matrix& output, size_t table, float first_slope)
      : input_(input), output_(output), table_(table), first_slope_(first_slope) {}

  void forward(const troupe::Step& step) override {
    output_.start_forward(input_.records);
    for (size_t i = 0; i < input_.values.size(); ++i)
      output_.values[i] = slope(step, i) * input_.values[i];
  }

  void backward(const troupe::Step& step) override {
    float* of_slopes = step.exchange[table_].gradient_sums();
    float* of_input = input_.gradient_sums().data;
    for (size_t i = 0; i < input_.values.size(); ++i) {
      of_slopes[i % input_.width] += output_.gradients[i] * std::min(input_.values[i], 0.0F);
      of_input[i] += output_.gradients[i] * slope(step, i);
    }
  }

 private:
  float slope(const troupe::Step& step, size_t i) const {
    return input_.values[i] > 0 ? 1 : first_slope_ + step.exchange[table_].matrix[i % input_.width];
  }

  troupe::Matrix& input_;
  troupe::Matrix& output_;
  size_t table_;
  float first_slope_;
};

void wire_prelu(troupe::Wiring& wiring, const troupe::LayerSettings& settings) {
  troupe::Matrix& input = wiring.any_input();
  const size_t table = wiring.make_dense("slopes", 1, input.width, 0);
  wiring.add<Prelu>(input, wiring.make_like(input, input.width, true), table,
                    static_cast<float>(settings.at("slope")));
}

}  // namespace

int main(int argc, char** argv) {
  troupe::add_layer({"prelu", wire_prelu, {{"slope", 0.25}}});
  return troupe::run_cli(argc, argv);
}
