#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Computes an offset plus the sum of its inputs, each multiplied by its factor.
class WeightedSum final : public Layer {
 public:
  WeightedSum(std::vector<Matrix*> inputs, std::vector<float> factors, float offset, Matrix& output)
      : inputs_(std::move(inputs)),
        factors_(std::move(factors)),
        offset_(offset),
        output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(inputs_[0]->records);
    std::ranges::fill(output_.values, offset_);
    for (size_t i = 0; i < inputs_.size(); ++i)
      add_scaled(inputs_[i]->values.data(), factors_[i], output_.values);
  }

  void backward(const Step& /*step*/) override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i]->wants_gradient) continue;
      inputs_[i]->gradient_sums();
      add_scaled(output_.gradients.data(), factors_[i], inputs_[i]->gradients);
    }
  }

 private:
  std::vector<Matrix*> inputs_;
  std::vector<float> factors_;
  float offset_;
  Matrix& output_;
};

/// Multiplies or divides two inputs, element by element.
class Product final : public Layer {
 public:
  Product(bool divides, Matrix& left, Matrix& right, Matrix& output)
      : divides_(divides), left_(left), right_(right), output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(left_.records);
    for (size_t i = 0; i < output_.values.size(); ++i)
      output_.values[i] = by_right(left_.values[i], i);
  }

  void backward(const Step& /*step*/) override {
    const size_t size = output_.values.size();
    if (left_.wants_gradient) {
      float* sums = left_.gradient_sums().data;
      for (size_t i = 0; i < size; ++i) sums[i] += by_right(output_.gradients[i], i);
    }
    if (!right_.wants_gradient) return;
    float* sums = right_.gradient_sums().data;
    for (size_t i = 0; i < size; ++i) {
      sums[i] += output_.gradients[i] *
                 (divides_ ? -output_.values[i] / right_.values[i] : left_.values[i]);
    }
  }

 private:
  float by_right(float value, size_t at) const {
    return divides_ ? value / right_.values[at] : value * right_.values[at];
  }

  bool divides_;
  Matrix& left_;
  Matrix& right_;
  Matrix& output_;
};

}  // namespace

void wire_arithmetic(Wiring& wiring) {
  const pb::Layer& layer = wiring.layer();
  if (!layer.has_add()) wiring.require_inputs(2);
  std::vector<Matrix*> inputs = wiring.alike_inputs();
  wiring.require_same_width(inputs);
  Matrix& output = wiring.make_like(*inputs[0], inputs[0]->width,
                                    std::ranges::any_of(inputs, &Matrix::wants_gradient));
  if (layer.has_multiply() || layer.has_divide())
    return wiring.add<Product>(layer.has_divide(), *inputs[0], *inputs[1], output);
  std::vector<float> factors(inputs.size(), 1);
  if (layer.has_subtract()) factors[1] = -1;
  wiring.add<WeightedSum>(std::move(inputs), std::move(factors), 0.0F, output);
}

void wire_scale(Wiring& wiring) {
  Matrix& input = wiring.any_input();
  const pb::Scale& settings = wiring.layer().scale();
  wiring.add<WeightedSum>(std::vector{&input}, std::vector{settings.factor()}, settings.offset(),
                          wiring.make_like(input, input.width, input.wants_gradient));
}

}  // namespace troupe
