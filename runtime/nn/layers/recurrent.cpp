#include <numeric>

#include "runtime/kernels/cells.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/kernels/products.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Orders a sequence's rows by time step: the first row of each record, then the second, and so on.
/// Longer records come first, so the records that reach a step are the first rows of the step
/// before. Nothing is padded.
struct TimeOrder {
  /// Step t has the rows [starts[t], starts[t + 1]).
  std::vector<size_t> starts;
  /// For each row in time order, its position in the original sequence.
  std::vector<uint32_t> places;

  void scatter(const Floats& from, size_t width, Floats& to) const {
    for (size_t i = 0; i < places.size(); ++i)
      add_scaled(&from[i * width], 1, {&to[places[i] * width], width});
  }
  void gather(const Floats& from, size_t width, Floats& to) const {
    to.resize(from.size());
    for (size_t i = 0; i < places.size(); ++i)
      std::copy_n(&from[places[i] * width], width, &to[i * width]);
  }
};

/// Copies a sequence into time order, and fills in the TimeOrder that the Recurrence then uses.
class ByTime final : public Layer {
 public:
  ByTime(bool reverse, std::shared_ptr<TimeOrder> order, Matrix& input, Matrix& output)
      : reverse_(reverse), order_(std::move(order)), input_(input), output_(output) {}

  void forward(const Step& /*step*/) override {
    spans_.clear();
    for (uint32_t begin = 0; const uint32_t end : *input_.ends) {
      spans_.emplace_back(end - begin, begin);
      begin = end;
    }
    std::ranges::sort(spans_, std::greater());
    order_->starts.assign(1, 0);
    order_->places.clear();
    for (uint32_t time = 0; order_->places.size() < input_.records; ++time) {
      for (const auto& [length, begin] : spans_) {
        if (length <= time) break;
        order_->places.push_back(begin + (reverse_ ? length - 1 - time : time));
      }
      order_->starts.push_back(order_->places.size());
    }
    output_.start_forward(input_.records);
    order_->gather(input_.values, input_.width, output_.values);
  }

  void backward(const Step& /*step*/) override {
    input_.gradient_sums();
    order_->scatter(output_.gradients, input_.width, input_.gradients);
  }

 private:
  bool reverse_;
  std::shared_ptr<TimeOrder> order_;
  Matrix& input_;
  Matrix& output_;
  /// The length and the first row of each record.
  std::vector<std::pair<uint32_t, uint32_t>> spans_;
};

/// Runs an LSTM or a GRU over the time steps. Its input is in time order, and its output is in the
/// order of the original sequence.
class Recurrence final : public Layer {
 public:
  struct Parameters {
    size_t weights;
    std::optional<size_t> peepholes;
  };

  Recurrence(Parameters parameters, std::shared_ptr<const TimeOrder> order, Matrix& gates,
             Matrix& output)
      : parameters_(parameters),
        order_(std::move(order)),
        gates_(gates),
        output_(output),
        width_(output.width),
        is_lstm_(gates.width == 4 * output.width) {}

  void forward(const Step& step) override {
    output_.start_forward(gates_.records);
    for (Floats* buffer : {&previous_, &memory_, &states_}) buffer->resize(output_.values.size());
    for (size_t time = 0; time + 1 < order_->starts.size(); ++time) {
      const CellStep cell = cell_at(step, time);
      float* previous = &previous_[order_->starts[time] * width_];
      time == 0 ? void(std::fill_n(previous, cell.rows * width_, 0.0F))
                : void(std::copy_n(&states_[order_->starts[time - 1] * width_], cell.rows * width_,
                                   previous));
      is_lstm_ ? lstm_forward(cell) : gru_forward(cell);
    }
    std::ranges::fill(output_.values, 0.0F);
    order_->scatter(states_, width_, output_.values);
  }

  void backward(const Step& step) override {
    TableExchange& weights = step.exchange[parameters_.weights];
    transposed_.resize(width_ * gates_.width);
    copy(InputView{weights.matrix, width_, gates_.width}.transpose(),
         {transposed_.data(), gates_.width, width_}, Write::kOver);
    order_->gather(output_.gradients, width_, state_gradients_);
    previous_gradients_.assign(step.records * width_, 0);
    memory_gradients_.assign(step.records * width_, 0);
    float* peepholes =
        parameters_.peepholes ? step.exchange[*parameters_.peepholes].gradient_sums() : nullptr;
    // No other layer reads the gates, so their gradients are simply overwritten.
    std::ignore = gates_.start_backward();
    for (size_t time = order_->starts.size() - 1; time-- > 0;) {
      const size_t first = order_->starts[time];
      (is_lstm_ ? lstm_backward : gru_backward)(
          cell_at(step, time),
          {&state_gradients_[first * width_], previous_gradients_.data(), memory_gradients_.data(),
           gates_.gradient_row(first), transposed_.data(), peepholes});
    }
    const OutputView to{weights.gradients.data(), width_, gates_.width};
    const auto give = [&, write = weights.start_gradients()](const Floats& seen, size_t column,
                                                             size_t columns) {
      multiply(InputView{seen.data(), gates_.records, width_}.transpose(),
               gates_.gradient().part(0, column, gates_.records, columns),
               to.part(0, column, width_, columns), write);
    };
    give(previous_, 0, is_lstm_ ? gates_.width : 2 * width_);
    if (!is_lstm_) give(memory_, 2 * width_, width_);
  }

 private:
  CellStep cell_at(const Step& step, size_t time) {
    const size_t first = order_->starts[time];
    // At the first step `previous` is all zeros, so it also serves as the previous memory.
    const float* previous = &previous_[first * width_];
    return {order_->starts[time + 1] - first,
            width_,
            gates_.row(first),
            previous,
            time == 0 ? previous : &memory_[order_->starts[time - 1] * width_],
            &memory_[first * width_],
            &states_[first * width_],
            step.exchange[parameters_.weights].matrix,
            parameters_.peepholes ? step.exchange[*parameters_.peepholes].matrix : nullptr};
  }

  Parameters parameters_;
  std::shared_ptr<const TimeOrder> order_;
  /// The input's contribution to each gate, in time order. The forward pass replaces it with the
  /// gates' values.
  Matrix& gates_;
  Matrix& output_;
  size_t width_;
  bool is_lstm_;
  /// `previous_`, `memory_`, `states_` and `state_gradients_` are in time order.
  Floats previous_;
  Floats memory_;
  Floats states_;
  Floats state_gradients_;
  Floats previous_gradients_;
  Floats memory_gradients_;
  Floats transposed_;
};

}  // namespace

void wire_recurrent(Wiring& wiring) {
  const pb::Layer& layer = wiring.layer();
  const size_t width = layer.has_lstm() ? layer.lstm().width() : layer.gru().width();
  require_within("its width", static_cast<double>(width), 1, 16384);
  Matrix& input = wiring.sequence_input();
  Matrix& by_time = wiring.make_matrix(input.width, true);
  const auto order = std::make_shared<TimeOrder>();
  wiring.add<ByTime>(layer.lstm().reverse() || layer.gru().reverse(), order, input, by_time);
  Matrix& gates = wire_dense(wiring, by_time, (layer.has_lstm() ? 4 : 3) * width, pb::LINEAR);
  Recurrence::Parameters parameters{
      wiring.make_dense("recurrent", width, gates.width, usual_range(width, gates.width)),
      std::nullopt};
  if (layer.lstm().peepholes()) parameters.peepholes = wiring.make_dense("peepholes", 3, width, 0);
  wiring.add<Recurrence>(parameters, order, gates, wiring.make_like(input, width, true));
}

}  // namespace troupe
