#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/floats.hpp"
#include "runtime/nn/kernels/matrix_view.hpp"
#include "runtime/params/exchange.hpp"

namespace troupe {

/// A vector of floats for each record of the batch.
struct Matrix {
  size_t width = 0;
  /// False where no parameter lies upstream.
  bool wants_gradient = false;
  /// True for the output of a sigmoid.
  bool is_probability = false;
  size_t records = 0;
  Floats values;
  Floats gradients;
  bool has_gradient = false;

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
};

/// What the loss layer makes of a batch.
struct Outcome {
  /// For each record: the probability of yes, or one for each class.
  Matrix probabilities;
  /// Summed over the records. 0 if they have no labels.
  double loss = 0;
};

struct Step {
  const pb::Batch& batch;
  size_t records;
  Exchange& exchange;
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
