#include <algorithm>
#include <cmath>

#include "runtime/error.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Both losses have the gradient (probability - truth) * importance / records.
class CrossEntropy : public Layer {
 public:
  CrossEntropy(Matrix& logits, Outcome& outcome) : logits_(logits), outcome_(outcome) {
    if (!logits.wants_gradient) throw Error("nothing before it has parameters to train");
    if (logits.is_probability) throw Error("it takes logits, so leave the SIGMOID off its input");
  }

  void forward(const Step& step) final {
    const size_t width = logits_.width;
    float* probabilities = outcome_.probabilities.start_forward(step.records).data;
    const bool labelled = !step.batch.labels().empty();
    outcome_.loss = 0;
    for (size_t record = 0; record < step.records; ++record) {
      const float loss =
          score({&logits_.values[record * width], width},
                labelled ? step.batch.labels().data()[record] : 0, probabilities + record * width);
      if (labelled) outcome_.loss += loss;
    }
  }

  void backward(const Step& step) final {
    // The loss is the last layer, so it is the first to give these logits a gradient.
    float* gradients = logits_.start_backward().first.data;
    const size_t width = logits_.width;
    const auto& importances = step.batch.importances();
    for (size_t record = 0; record < step.records; ++record) {
      const float share =
          (importances.empty() ? 1 : importances.data()[record]) / static_cast<float>(step.records);
      const uint32_t label = step.batch.labels().data()[record];
      for (size_t column = 0; column < width; ++column) {
        const size_t at = record * width + column;
        const auto truth = static_cast<float>(width == 1 ? label == 1 : label == column);
        gradients[at] = (outcome_.probabilities.values[at] - truth) * share;
      }
    }
  }

 private:
  /// Writes one record's probabilities, and returns its loss.
  virtual float score(std::span<const float> logits, uint32_t label, float* probabilities) = 0;

  Matrix& logits_;
  Outcome& outcome_;
};

class Sigmoid final : public CrossEntropy {
  using CrossEntropy::CrossEntropy;

  float score(std::span<const float> logits, uint32_t label, float* probabilities) override {
    const float x = logits[0];
    const float small = std::exp(-std::abs(x));
    *probabilities = (x >= 0 ? 1 : small) / (1 + small);
    return std::max(x, 0.0F) - x * static_cast<float>(label) + std::log(1 + small);
  }
};

class Softmax final : public CrossEntropy {
  using CrossEntropy::CrossEntropy;

  float score(std::span<const float> logits, uint32_t label, float* probabilities) override {
    const float highest = std::ranges::max(logits);
    float total = 0;
    for (size_t i = 0; i < logits.size(); ++i) {
      total += probabilities[i] = std::exp(logits[i] - highest);
    }
    for (size_t i = 0; i < logits.size(); ++i) probabilities[i] /= total;
    return std::log(total) + (highest - logits[label]);
  }
};

}  // namespace

void wire_sigmoid_cross_entropy(Wiring& wiring) {
  Matrix& logits = wiring.matrix_input();
  const auto& classes = wiring.schema().classes;
  if (logits.width != 1) throw Error("its input must have width 1, not {}", logits.width);
  if (!classes.empty() && classes.size() != 2) {
    throw Error(
        "it tells two classes apart, but the data has {}: {}\n  use a model that ends in "
        "softmax_cross_entropy, such as bow",
        classes.size(), list_names(classes));
  }
  wiring.add<Sigmoid>(logits, wiring.make_outcome(1));
}

void wire_softmax_cross_entropy(Wiring& wiring) {
  Matrix& logits = wiring.matrix_input();
  const auto& classes = wiring.schema().classes;
  if (classes.size() < 2) throw Error("it needs at least two classes");
  if (logits.width != classes.size()) {
    throw Error(
        "its input has width {}, but the data has {} classes: {}\n  give the layer before "
        "it fully_connected {{ per_class: true }}",
        logits.width, classes.size(), list_names(classes));
  }
  wiring.add<Softmax>(logits, wiring.make_outcome(logits.width));
}

}  // namespace troupe
