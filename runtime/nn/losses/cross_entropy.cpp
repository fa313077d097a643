#include <algorithm>
#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/data/records/labels.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/kernels/losses.hpp"
#include "runtime/nn/layers/kinds.hpp"
#include "runtime/nn/losses/record_losses.hpp"

namespace troupe {
namespace {

/// The base of the sigmoid and softmax losses. For both, a logit's gradient is (probability -
/// truth) * importance / records. A record with several labels divides its truth equally among
/// them.
class CrossEntropy : public Layer {
 public:
  CrossEntropy(Matrix& logits, Outcome& outcome) : logits_(logits), outcome_(outcome) {
    require_parameters(logits);
    require_logits(logits);
  }

  void forward(const Step& step) final {
    outcome_.predictions.start_forward(step.records);
    totals_.resize(step.records);
    for (size_t record = 0; record < step.records; ++record) totals_[record] = score(step, record);
    outcome_.loss = 0;
    for_each_truth(step, [&](size_t record, uint32_t label, float truth) {
      if (label != kUnseenLabel)
        outcome_.loss += truth * (totals_[record] - logit_of(step, record, label));
    });
  }

  void backward(const Step& step) final {
    errors_ = outcome_.predictions.values;
    const size_t width = logits_.width;
    for_each_truth(step, [&](size_t record, uint32_t label, float truth) {
      if (width > 1 || label == 1) errors_[record * width + (width > 1 ? label : 0)] -= truth;
    });
    for (size_t record = 0; record < step.records; ++record) {
      const float share = step.share(record);
      for (float& gradient : std::span(&errors_[record * width], width)) gradient *= share;
    }
    if (logits_.start_backward().second == Write::kOver) return logits_.gradients.swap(errors_);
    add_scaled(errors_.data(), 1, logits_.gradients);
  }

 protected:
  /// Writes a record's probabilities, and returns the logarithm of the sum of e^logit.
  virtual float score(const Step& step, size_t record) = 0;
  virtual float logit_of(const Step& step, size_t record, uint32_t label) = 0;

  Matrix& logits_;
  Outcome& outcome_;

 private:
  /// Calls `visit(record, label, truth)` for each label of each record.
  template <class Visit>
  static void for_each_truth(const Step& step, Visit visit) {
    const auto& more = step.batch.more_labels();
    int end = 0;
    for (uint32_t record = 0; const uint32_t label : step.batch.labels()) {
      const int first = end;
      while (end < more.size() && more[end] == record) end += 2;
      const float truth = 2 / static_cast<float>(2 + end - first);
      visit(record, label, truth);
      for (int i = first; i < end; i += 2) visit(record, more[i + 1], truth);
      ++record;
    }
  }

  std::vector<float> totals_;
  Floats errors_;
};

/// The loss for two classes. If the training data kept only some of the negatives, its odds are too
/// high by the factor 1 / `kept_negatives`. Training shifts the logit to match, so the model itself
/// learns the true odds.
class Sigmoid final : public CrossEntropy {
 public:
  Sigmoid(Matrix& logits, float kept_negatives, Outcome& outcome)
      : CrossEntropy(logits, outcome), shift_(-std::log(kept_negatives)) {}

 private:
  float logit_of(const Step& step, size_t record, uint32_t label) override {
    return label == 0 ? 0 : logits_.values[record] + (step.purpose == Purpose::kTrain ? shift_ : 0);
  }

  float score(const Step& step, size_t record) override {
    return softplus_and_sigmoid(logit_of(step, record, 1), outcome_.predictions.values[record]);
  }

  float shift_;
};

class Softmax final : public CrossEntropy {
  using CrossEntropy::CrossEntropy;

  float logit_of(const Step& /*step*/, size_t record, uint32_t label) override {
    return logits_.row(record)[label];
  }

  float score(const Step& /*step*/, size_t record) override {
    float* probabilities = outcome_.predictions.row(record);
    std::copy_n(logits_.row(record), logits_.width, probabilities);
    return softmax({probabilities, logits_.width});
  }
};

}  // namespace

void wire_sigmoid_cross_entropy(Wiring& wiring) {
  Matrix& logits = wiring.matrix_input();
  const auto& classes = wiring.schema().classes;
  require_single(logits);
  if (!classes.empty() && classes.size() != 2) {
    throw Error(
        "it tells two classes apart, but the data has {}: {}\n  pass --objective multiclass",
        classes.size(), list_names(classes));
  }
  const float kept = wiring.layer().sigmoid_cross_entropy().kept_negatives();
  require_within("kept_negatives", kept, 1e-9, 1);
  wiring.add<Sigmoid>(logits, kept, wiring.make_outcome(1));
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
