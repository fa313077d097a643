#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"
#include "runtime/params/exchange/exchange.hpp"

namespace troupe {

/// A vector of floats for each record of the batch, or in a sequence for each of its ids.
struct Matrix {
  size_t width = 0;
  /// False where no parameter lies upstream.
  bool wants_gradient = false;
  /// True for the output of a sigmoid.
  bool is_probability = false;
  /// Set for a sequence: the row at which each record ends.
  const std::vector<uint32_t>* ends = nullptr;
  /// Its rows.
  size_t records = 0;
  Floats values;
  Floats gradients;
  bool has_gradient = false;

  float* row(size_t number) { return values.data() + number * width; }
  float* gradient_row(size_t number) { return gradients.data() + number * width; }
  InputView value() const { return {values.data(), records, width}; }
  InputView gradient() const { return {gradients.data(), records, width}; }

  OutputView start_forward(size_t batch_records) {
    records = batch_records;
    has_gradient = false;
    values.resize(records * width);
    return {values.data(), records, width};
  }

  /// Each reader of this value calls it on the way back, and writes its gradient as it says: the
  /// first overwrites, and the others add.
  [[nodiscard]] std::pair<OutputView, Write> start_backward() {
    gradients.resize(values.size());
    return {{gradients.data(), records, width},
            std::exchange(has_gradient, true) ? Write::kAdd : Write::kOver};
  }

  /// In place of that, for a reader that only adds.
  OutputView gradient_sums() {
    const auto [sums, write] = start_backward();
    if (write == Write::kOver) std::ranges::fill(gradients, 0.0F);
    return sums;
  }
};

/// A list of table rows for each slot of each record. The rows are referred to, never copied.
struct Embedded {
  size_t table = 0;
  size_t width = 0;
  size_t slots = 0;
  /// Numbers in the table's KeySet. Slot s of record r ends at ends[r * slots + s].
  std::vector<uint32_t> rows;
  std::vector<uint32_t> ends;
  /// One for each of `rows`, or none if all are 1.
  std::vector<float> weights;

  /// Where in `rows` a record starts, and so the one before it ends.
  uint32_t start_of(size_t record) const {
    return record * slots == 0 ? 0 : ends[record * slots - 1];
  }
  float weight(size_t at) const { return weights.empty() ? 1 : weights[at]; }
};

/// What the loss layer makes of a batch.
struct Outcome {
  /// For each record: the probability of yes, one for each class, or a score. Some losses have
  /// none.
  Matrix predictions;
  /// Summed over the records. 0 if they lack their labels.
  double loss = 0;
  /// What a loss with no classes has counted: `correct`, `examples`, `words` or `ranks`.
  pb::Tally counts;
};

enum class Purpose { kTrain, kTest, kPredict };

struct Step {
  const pb::Batch& batch;
  size_t records;
  Exchange& exchange;
  Purpose purpose;
  /// The batch's learning rate if it is trained by plain SGD, and otherwise 0.
  float sgd_rate;

  float importance(size_t record) const {
    return batch.importances().empty() ? 1 : batch.importances().data()[record];
  }
  /// What a record's gradient is multiplied by.
  float share(size_t record) const { return importance(record) / static_cast<float>(records); }
};

/// One node of a network. It holds references to its inputs and output, and no parameters: those
/// come and go through the step's exchange.
class Layer {
 public:
  virtual ~Layer() = default;
  /// Before the pull: adds the keys that it will read.
  virtual void collect_keys(const Step& /*step*/) {}
  virtual void forward(const Step& step) = 0;
  /// Gives gradients of the batch's mean loss to its inputs and parameters.
  virtual void backward(const Step& /*step*/) {}
};

}  // namespace troupe
