#include "runtime/base/error.hpp"
#include "runtime/kernels/bags.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Sums or averages an embedding's rows, for each record or for each slot. It reads the rows in
/// place.
class Pool final : public Layer {
 public:
  Pool(const pb::Pool& settings, const Embedded& input, Matrix& output)
      : mean_(settings.kind() == pb::Pool::MEAN),
        per_slot_(settings.per_slot()),
        input_(input),
        output_(output) {}

  void forward(const Step& step) override {
    if (!per_slot_) input_.list_record_ends(step.records, record_ends_);
    const auto& rows = step.exchange[input_.table].rows;
    float* sums = output_.start_forward(step.records).data;
    if (!BagsByRow::suits(bags())) return sum_bags(bags(), rows.data(), sums);
    list_by_row(bags(), rows.size(), by_row_);
    sum_bags(by_row_, rows, output_.values);
  }

  void backward(const Step& step) override {
    TableExchange& table = step.exchange[input_.table];
    const Write write = table.start_gradients();
    if (BagsByRow::suits(bags())) {
      spread_over_bags(by_row_, output_.gradients.data(), table.gradients, write);
    } else {
      spread_over_bags(bags(), output_.gradients.data(), table.gradients, write);
    }
  }

 private:
  Bags bags() const { return input_.bags(per_slot_ ? input_.ends : record_ends_, mean_); }

  bool mean_;
  bool per_slot_;
  const Embedded& input_;
  Matrix& output_;
  std::vector<uint32_t> record_ends_;
  BagsByRow by_row_;
};

/// Reduces each record of a sequence to one vector: its sum, mean, maximum or last row. An empty
/// record gives zeros.
class SequencePool final : public Layer {
 public:
  SequencePool(pb::Pool::Kind kind, Matrix& input, Matrix& output)
      : kind_(kind), input_(input), output_(output) {}

  void forward(const Step& step) override {
    output_.start_forward(step.records);
    std::ranges::fill(output_.values, 0.0F);
    if (kind_ != pb::Pool::MAX) {
      return for_each_term([&](size_t record, uint32_t row, float scale) {
        add_scaled(input_.row(row), scale, {output_.row(record), input_.width});
      });
    }
    winners_.resize(output_.values.size());
    for_each_record(input_, [&](size_t record, uint32_t begin, uint32_t end) {
      find_highest(record, begin, end);
    });
  }

  void backward(const Step& /*step*/) override {
    const size_t width = input_.width;
    input_.gradient_sums();
    if (kind_ != pb::Pool::MAX) {
      return for_each_term([&](size_t record, uint32_t row, float scale) {
        add_scaled(output_.gradient_row(record), scale, {input_.gradient_row(row), width});
      });
    }
    for_each_record(input_, [&](size_t record, uint32_t /*begin*/, uint32_t /*end*/) {
      for (size_t i = 0; i < width; ++i)
        input_.gradient_row(winners_[record * width + i])[i] += output_.gradient_row(record)[i];
    });
  }

 private:
  template <class Visit>
  void for_each_term(Visit visit) const {
    for_each_record(input_, [&](size_t record, uint32_t begin, uint32_t end) {
      const float scale = kind_ == pb::Pool::MEAN ? 1 / static_cast<float>(end - begin) : 1;
      for (uint32_t row = kind_ == pb::Pool::LAST ? end - 1 : begin; row < end; ++row)
        visit(record, row, scale);
    });
  }

  void find_highest(size_t record, uint32_t begin, uint32_t end) {
    const size_t width = input_.width;
    uint32_t* winners = &winners_[record * width];
    std::copy_n(input_.row(begin), width, output_.row(record));
    std::fill_n(winners, width, begin);
    for (uint32_t row = begin + 1; row < end; ++row)
      keep_highest(input_.row(row), row, {output_.row(record), width}, winners);
  }

  pb::Pool::Kind kind_;
  Matrix& input_;
  Matrix& output_;
  /// For each output value of a MAX pool, the input row that it came from.
  std::vector<uint32_t> winners_;
};

/// Sums each record's rows, each times the weight that a second sequence gives it.
class WeightedPool final : public Layer {
 public:
  WeightedPool(Matrix& input, Matrix& weights, Matrix& output)
      : input_(input), weights_(weights), output_(output) {}

  void forward(const Step& step) override {
    output_.start_forward(step.records);
    std::ranges::fill(output_.values, 0.0F);
    for_each_record(input_, [&](size_t record, uint32_t begin, uint32_t end) {
      for (uint32_t row = begin; row < end; ++row)
        add_scaled(input_.row(row), weights_.values[row], {output_.row(record), input_.width});
    });
  }

  void backward(const Step& /*step*/) override {
    input_.gradient_sums();
    weights_.gradient_sums();
    for_each_record(input_, [&](size_t record, uint32_t begin, uint32_t end) {
      const float* gradient = output_.gradient_row(record);
      for (uint32_t row = begin; row < end; ++row) {
        add_scaled(gradient, weights_.values[row], {input_.gradient_row(row), input_.width});
        weights_.gradients[row] += dot(gradient, input_.row(row), input_.width);
      }
    });
  }

 private:
  Matrix& input_;
  Matrix& weights_;
  Matrix& output_;
};

void wire_weighted_pool(Wiring& wiring) {
  const pb::Pool& settings = wiring.layer().pool();
  if (settings.kind() != pb::Pool::SUM || settings.per_slot())
    throw Error("a second input of weights works only with kind SUM, and without per_slot");
  const std::vector<Matrix*> inputs = wiring.alike_inputs();
  Matrix& rows = wiring.sequence_input(0);
  if (inputs[1]->width != 1) {
    throw Error("its second input gives each row a weight, so it must have width 1, not {}",
                inputs[1]->width);
  }
  wiring.add<WeightedPool>(rows, *inputs[1], wiring.make_matrix(rows.width, true));
}

}  // namespace

void wire_pool(Wiring& wiring) {
  const pb::Pool& settings = wiring.layer().pool();
  if (wiring.layer().input_size() == 2) return wire_weighted_pool(wiring);
  wiring.require_inputs(1);
  const Embedded* input = wiring.embedded_input(0);
  if (input != nullptr && (settings.kind() == pb::Pool::SUM || settings.kind() == pb::Pool::MEAN)) {
    const size_t width = input->width * (settings.per_slot() ? input->slots : 1);
    return wiring.add<Pool>(settings, *input, wiring.make_matrix(width, true));
  }
  Matrix& sequence = wiring.sequence_input();
  if (settings.per_slot())
    throw Error("per_slot works only with kind SUM or MEAN, directly on an embedding layer");
  wiring.add<SequencePool>(settings.kind(), sequence, wiring.make_matrix(sequence.width, true));
}

}  // namespace troupe
