#include "runtime/kernels/losses.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Computes the softmax over each record's vector. In a sequence, it works on each column of each
/// record's rows.
class SoftmaxLayer final : public Layer {
 public:
  SoftmaxLayer(Matrix& input, Matrix& output) : input_(input), output_(output) {}

  void forward(const Step& /*step*/) override {
    output_.start_forward(input_.records);
    for_each_group([&](size_t first, size_t count, size_t stride) {
      group_.resize(count);
      for (size_t i = 0; i < count; ++i) group_[i] = input_.values[first + i * stride];
      softmax(group_);
      for (size_t i = 0; i < count; ++i) output_.values[first + i * stride] = group_[i];
    });
  }

  void backward(const Step& /*step*/) override {
    if (!input_.wants_gradient) return;
    float* sums = input_.gradient_sums().data;
    for_each_group([&](size_t first, size_t count, size_t stride) {
      const size_t end = first + count * stride;
      float mean = 0;
      for (size_t at = first; at < end; at += stride)
        mean += output_.values[at] * output_.gradients[at];
      for (size_t at = first; at < end; at += stride)
        sums[at] += output_.values[at] * (output_.gradients[at] - mean);
    });
  }

 private:
  /// Calls `visit(first, count, stride)` for each group of values whose outputs add up to 1.
  template <class Visit>
  void for_each_group(Visit visit) const {
    const size_t width = input_.width;
    if (input_.ends == nullptr) {
      for (size_t first = 0; first < input_.values.size(); first += width) visit(first, width, 1);
      return;
    }
    for_each_record(input_, [&](size_t /*record*/, uint32_t begin, uint32_t end) {
      for (size_t column = 0; column < width; ++column)
        visit(begin * width + column, end - begin, width);
    });
  }

  Matrix& input_;
  Matrix& output_;
  Floats group_;
};

}  // namespace

void wire_softmax(Wiring& wiring) {
  Matrix& input = wiring.any_input();
  wiring.add<SoftmaxLayer>(input, wiring.make_like(input, input.width, input.wants_gradient));
}

}  // namespace troupe
