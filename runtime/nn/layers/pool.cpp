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
    sum_bags(bags(), step.exchange[input_.table].rows.data(),
             output_.start_forward(step.records).data);
  }

  void backward(const Step& step) override {
    spread_over_bags(bags(), output_.gradients.data(),
                     step.exchange[input_.table].gradients.data());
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
};

}  // namespace

void wire_pool(Wiring& wiring) {
  const pb::Pool& settings = wiring.layer().pool();
  const Embedded& input = wiring.embedded_input();
  const size_t width = input.width * (settings.per_slot() ? input.slots : 1);
  wiring.add<Pool>(settings, input, wiring.make_matrix(width, true));
}

}  // namespace troupe
