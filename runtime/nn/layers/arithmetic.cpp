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
    const OutputView output = output_.start_forward(inputs_[0]->records);
    const bool copies_first = inputs_.size() > 1 && offset_ == 0 && factors_[0] == 1;
    if (copies_first) {
      copy(inputs_[0]->value(), output, Write::kOver);
    } else {
      std::ranges::fill(output_.values, offset_);
    }
    for (size_t i = copies_first ? 1 : 0; i < inputs_.size(); ++i)
      add_scaled(inputs_[i]->values.data(), factors_[i], output_.values);
  }

  void backward(const Step& /*step*/) override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i]->wants_gradient) continue;
      if (factors_[i] == 1 && !inputs_[i]->has_gradient) {
        copy(output_.gradient(), inputs_[i]->start_backward().first, Write::kOver);
        continue;
      }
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

/// Multiplies two inputs, element by element.
class Product final : public Layer {
 public:
  Product(Matrix& left, Matrix& right, Matrix& output)
      : left_(left), right_(right), output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(left_.records);
    multiply_elements(left_.values.data(), right_.values.data(), output_.values, Write::kOver);
  }

  void backward(const Step& /*step*/) override {
    pass_back(left_, right_);
    pass_back(right_, left_);
  }

 private:
  void pass_back(Matrix& own, const Matrix& other) const {
    if (!own.wants_gradient) return;
    const Write write = own.start_backward().second;
    multiply_elements(output_.gradients.data(), other.values.data(), own.gradients, write);
  }

  Matrix& left_;
  Matrix& right_;
  Matrix& output_;
};

/// Divides one input by another, element by element.
class Quotient final : public Layer {
 public:
  Quotient(Matrix& left, Matrix& right, Matrix& output)
      : left_(left), right_(right), output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(left_.records);
    for (size_t i = 0; i < output_.values.size(); ++i)
      output_.values[i] = left_.values[i] / right_.values[i];
  }

  void backward(const Step& /*step*/) override {
    const size_t size = output_.values.size();
    if (left_.wants_gradient) {
      float* sums = left_.gradient_sums().data;
      for (size_t i = 0; i < size; ++i) sums[i] += output_.gradients[i] / right_.values[i];
    }
    if (!right_.wants_gradient) return;
    float* sums = right_.gradient_sums().data;
    for (size_t i = 0; i < size; ++i)
      sums[i] += output_.gradients[i] * (-output_.values[i] / right_.values[i]);
  }

 private:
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
  if (layer.has_multiply()) return wiring.add<Product>(*inputs[0], *inputs[1], output);
  if (layer.has_divide()) return wiring.add<Quotient>(*inputs[0], *inputs[1], output);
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
