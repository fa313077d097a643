#include "runtime/kernels/attention.hpp"
#include "runtime/base/error.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// The part of self-attention between its projections. Each row of its input has a query, a key and
/// a value side by side, and each head takes an equal share of the columns of all three.
class SelfAttention final : public Layer {
 public:
  SelfAttention(const pb::Attention& settings, Matrix& input, Matrix& output)
      : head_width_(output.width / settings.heads()),
        reach_{settings.causal(), settings.distance_penalty()},
        input_(input),
        output_(output) {}

  void forward(const Step& /*step*/) override {
    const OutputView output = output_.start_forward(input_.records);
    for_each_head([&](size_t row, size_t column, size_t length) {
      attend(head_of(input_.value(), row, column, length), reach_,
             output.part(row, column, length, head_width_), scratch_);
    });
  }

  void backward(const Step& /*step*/) override {
    const OutputView sums = input_.gradient_sums();
    for_each_head([&](size_t row, size_t column, size_t length) {
      attend_backward(head_of(input_.value(), row, column, length), reach_,
                      output_.gradient().part(row, column, length, head_width_),
                      head_of(sums, row, column, length), scratch_);
    });
  }

 private:
  /// Calls `visit(first row, first column, rows)` for each head of each record.
  template <class Visit>
  void for_each_head(Visit visit) const {
    for_each_record(input_, [&](size_t /*record*/, uint32_t begin, uint32_t end) {
      for (size_t column = 0; column < output_.width; column += head_width_)
        visit(begin, column, end - begin);
    });
  }

  template <class T>
  AttentionHead<T> head_of(MatrixView<T> all, size_t row, size_t column, size_t length) const {
    const auto third = [&](size_t which) {
      return all.part(row, which * output_.width + column, length, head_width_);
    };
    return {third(0), third(1), third(2)};
  }

  size_t head_width_;
  AttentionReach reach_;
  Matrix& input_;
  Matrix& output_;
  Floats scratch_;
};

}  // namespace

void wire_attention(Wiring& wiring) {
  const pb::Attention& settings = wiring.layer().attention();
  Matrix& input = wiring.sequence_input();
  if (settings.heads() == 0 || input.width % settings.heads() != 0) {
    throw Error("its input has width {}, which does not divide into {} heads", input.width,
                settings.heads());
  }
  require_within("distance_penalty", settings.distance_penalty(), 0, 100);
  Matrix& projected = wire_dense(wiring, input, 3 * input.width, pb::LINEAR, "qkv.");
  Matrix& mixed = wiring.make_like(input, input.width, true);
  wiring.add<SelfAttention>(settings, projected, mixed);
  wire_dense(wiring, mixed, input.width, pb::LINEAR, "out.");
}

}  // namespace troupe
