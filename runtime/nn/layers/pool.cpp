#include "runtime/nn/kernels/bags.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

class Pool final : public Layer {
 public:
  Pool(const pb::Pool& settings, const Embedded& input, Matrix& output)
      : mean_(settings.kind() == pb::Pool::MEAN),
        per_slot_(settings.per_slot()),
        input_(input),
        output_(output) {}

  void forward(const Step& step) override {
    if (!per_slot_) {
      record_ends_.assign(step.records, 0);
      for (size_t record = 0; record < step.records && input_.slots > 0; ++record) {
        record_ends_[record] = input_.ends[(record + 1) * input_.slots - 1];
      }
    }
    const auto& rows = step.exchange[input_.table].rows;
    float* sums = output_.start_forward(step.records).data;
    if (!BagsByRow::suits(bags())) return sum_bags(bags(), rows.data(), sums);
    list_by_row(bags(), rows.size(), by_row_);
    sum_bags(by_row_, rows, output_.values);
  }

  void backward(const Step& step) override {
    TableExchange& table = step.exchange[input_.table];
    const Write write = std::exchange(table.has_gradients, true) ? Write::kAdd : Write::kOver;
    if (BagsByRow::suits(bags())) {
      spread_over_bags(by_row_, output_.gradients.data(), table.gradients, write);
    } else {
      spread_over_bags(bags(), output_.gradients.data(), table.gradients, write);
    }
  }

 private:
  Bags bags() const {
    return {per_slot_ ? input_.ends : record_ends_, input_.rows.data(),
            input_.weights.empty() ? nullptr : input_.weights.data(), input_.width, mean_};
  }

  bool mean_;
  bool per_slot_;
  const Embedded& input_;
  Matrix& output_;
  std::vector<uint32_t> record_ends_;
  BagsByRow by_row_;
};

}  // namespace

void wire_pool(Wiring& wiring) {
  const pb::Pool& settings = wiring.layer().pool();
  const Embedded& input = wiring.embedded_input();
  const size_t width = input.width * (settings.per_slot() ? input.slots : 1);
  wiring.add<Pool>(settings, input, wiring.make_matrix(width, true));
}

}  // namespace troupe
