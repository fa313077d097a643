#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/bags.hpp"
#include "runtime/kernels/products.hpp"
#include "runtime/params/exchange/exchange.hpp"

namespace troupe {

/// The output of a layer, with its gradients. It has a row of floats for each record of the batch,
/// or, if it is a sequence, for each id.
struct Matrix {
  size_t width = 0;
  /// Whether the backward pass needs this matrix's gradient. It is false if no parameter affects
  /// the values.
  bool wants_gradient = false;
  /// Whether the values are the output of a sigmoid.
  bool is_probability = false;
  /// For a sequence, the row at which each record ends. Otherwise it is null.
  const std::vector<uint32_t>* ends = nullptr;
  /// The number of rows. In a sequence, that is the number of ids.
  size_t records = 0;
  Floats values;
  Floats gradients;
  bool has_gradient = false;

  float* row(size_t number) { return values.data() + number * width; }
  float* gradient_row(size_t number) { return gradients.data() + number * width; }
  InputView value() const { return {values.data(), records, width}; }
  InputView gradient() const { return {gradients.data(), records, width}; }

  /// Sizes the matrix for a new batch, and returns its values for the layer to write.
  OutputView start_forward(size_t batch_records) {
    records = batch_records;
    has_gradient = false;
    values.resize(records * width);
    return {values.data(), records, width};
  }

  /// Returns the gradients, and whether to overwrite them or add to them. In the backward pass,
  /// each layer that read this matrix calls it: the first overwrites, and the others add.
  [[nodiscard]] std::pair<OutputView, Write> start_backward() {
    gradients.resize(values.size());
    return {{gradients.data(), records, width},
            std::exchange(has_gradient, true) ? Write::kAdd : Write::kOver};
  }

  /// Returns the gradients for a layer that only adds to them, and zeroes them if it is the first.
  /// Such a layer calls this in place of `start_backward`.
  OutputView gradient_sums() {
    const auto [sums, write] = start_backward();
    if (write == Write::kOver) std::ranges::fill(gradients, 0.0F);
    return sums;
  }
};

/// The output of an embedding layer: a list of table rows for each slot of each record. It refers
/// to the rows, and never copies them.
struct Embedded {
  size_t table = 0;
  size_t width = 0;
  size_t slots = 0;
  /// Whether the only slot is the history.
  bool is_history = false;
  /// The rows, as numbers in the table's KeySet. The list for slot s of record r ends at position
  /// ends[r * slots + s].
  std::vector<uint32_t> rows;
  std::vector<uint32_t> ends;
  /// A weight for each of `rows`. It is empty if all the weights are 1.
  std::vector<float> weights;

  /// Returns the position in `rows` where a record starts, which is where the one before it ends.
  uint32_t start_of(size_t record) const {
    return record * slots == 0 ? 0 : ends[record * slots - 1];
  }
  float weight(size_t at) const { return weights.empty() ? 1 : weights[at]; }

  /// Writes the position in `rows` where each record ends.
  void list_record_ends(size_t records, std::vector<uint32_t>& record_ends) const {
    record_ends.resize(records);
    for (size_t record = 0; record < records; ++record) record_ends[record] = start_of(record + 1);
  }
  /// Returns `rows` as bags that end at `bag_ends`.
  Bags bags(std::span<const uint32_t> bag_ends, bool mean) const {
    return {bag_ends, rows.data(), weights.empty() ? nullptr : weights.data(), width, mean};
  }
};

/// The output of the loss layer for one batch.
struct Outcome {
  /// A row for each record: the probability of yes, a probability for each class, or a score. With
  /// several labels, it has a column for each. Some losses predict nothing.
  Matrix predictions;
  /// The sum of the records' losses. It is 0 if the loss needs labels and the batch has none.
  double loss = 0;
  /// A loss that has no classes does its own counting for the metrics. It sets `correct`,
  /// `examples`, `words`, `heads` or the ranks here.
  pb::Tally counts;
};

enum class Purpose { kTrain, kTest, kPredict };

/// What a layer is given to work on one batch.
struct Step {
  const pb::Batch& batch;
  size_t records = 0;
  Exchange& exchange;
  Purpose purpose = Purpose::kTrain;
  /// The batch's learning rate if it is trained by plain SGD, and otherwise 0.
  float sgd_rate = 0;
  /// The numbers that the dense layers multiply.
  Operands operands = Operands::kFloat32;
  /// Whether the records have much in common, so that it pays to compute that part once.
  bool has_alike_records = false;

  float importance(size_t record) const {
    return batch.importances().empty() ? 1 : batch.importances().data()[record];
  }
  /// Returns the factor for a record's gradient: its importance, divided by the batch's size.
  float share(size_t record) const { return importance(record) / static_cast<float>(records); }
};

/// One node of a network. It holds references to its inputs and its output, but no parameters: it
/// reads weights from the step's exchange, and writes their gradients there.
class Layer {
 public:
  virtual ~Layer() = default;
  /// Adds the keys that the layer will read to the exchange. It is called before the pull.
  virtual void collect_keys(const Step& /*step*/) {}
  virtual void forward(const Step& step) = 0;
  /// Passes the gradient of the batch's mean loss back to the layer's inputs and parameters.
  virtual void backward(const Step& /*step*/) {}
};

/// A loss that scores items for users. The layers behind its second input are the item tower. They
/// run on a batch of candidate items, and all the other layers run on the step's own batch.
class ItemLoss : public Layer {
 public:
  /// Returns the items that the step scores, as one record each. In a test, those are all the
  /// items. Call it when the layers outside the item tower have collected their keys.
  virtual const pb::Batch& choose_candidates(const Step& step) = 0;
  /// Returns a row for each record, whose dot product with an item's vector is that item's score.
  /// Call it when the layers outside the item tower have run.
  virtual const Matrix& user_vectors(const Step& step) = 0;
  virtual const Matrix& item_vectors() const = 0;
};

}  // namespace troupe
