#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Puts the first rows of each record's sequence side by side, and fills the rest with zeros.
class Flatten final : public Layer {
 public:
  Flatten(Matrix& input, Matrix& output) : input_(input), output_(output) {}

  void forward(const Step& step) override {
    output_.start_forward(step.records);
    std::ranges::fill(output_.values, 0.0F);
    for (size_t record = 0; record < step.records; ++record)
      std::copy_n(input_.row(start_of(record)), floats_of(record), output_.row(record));
  }

  void backward(const Step& step) override {
    if (!input_.wants_gradient) return;
    input_.gradient_sums();
    for (size_t record = 0; record < step.records; ++record) {
      add_scaled(output_.gradient_row(record), 1,
                 {input_.gradient_row(start_of(record)), floats_of(record)});
    }
  }

 private:
  size_t start_of(size_t record) const { return record == 0 ? 0 : (*input_.ends)[record - 1]; }

  /// Returns how many floats of a record's sequence go into the output.
  size_t floats_of(size_t record) const {
    return std::min((start_of(record + 1) - start_of(record)) * input_.width, output_.width);
  }

  Matrix& input_;
  Matrix& output_;
};

}  // namespace

void wire_flatten(Wiring& wiring) {
  Matrix& input = wiring.sequence_input();
  const size_t length = wiring.layer().flatten().length();
  require_within("its length", static_cast<double>(length), 1, Wiring::kMaxWidth);
  require_within("its length times its input's width", static_cast<double>(length * input.width), 1,
                 Wiring::kMaxWidth);
  wiring.add<Flatten>(input, wiring.make_matrix(length * input.width, input.wants_gradient));
}

}  // namespace troupe
