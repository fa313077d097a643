#include "runtime/base/error.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Copies an embedding's rows into a matrix with one row for each id, multiplied by the id's
/// weight.
class Sequence final : public Layer {
 public:
  Sequence(const Embedded& input, Matrix& output) : input_(input), output_(output) {
    output.ends = &ends_;
  }

  void forward(const Step& step) override {
    if (input_.rows.size() > kMaxRows) {
      throw Error(
          "a batch has sequences of more than {} ids in all\n  cut the longest records short, or "
          "use a smaller --batch-size",
          kMaxRows);
    }
    ends_.resize(step.records);
    for (size_t record = 0; record < step.records; ++record)
      ends_[record] = input_.start_of(record + 1);
    output_.start_forward(input_.rows.size());
    std::ranges::fill(output_.values, 0.0F);
    const auto& rows = step.exchange[input_.table].rows;
    for (size_t at = 0; at < output_.records; ++at) {
      add_scaled(rows[input_.rows[at]], input_.weight(at), {output_.row(at), output_.width});
    }
  }

  void backward(const Step& step) override {
    float* sums = step.exchange[input_.table].gradient_sums();
    for (size_t at = 0; at < output_.records; ++at) {
      add_scaled(output_.gradient_row(at), input_.weight(at),
                 {sums + input_.rows[at] * output_.width, output_.width});
    }
  }

 private:
  static constexpr size_t kMaxRows = size_t{1} << 21;

  const Embedded& input_;
  Matrix& output_;
  std::vector<uint32_t> ends_;
};

}  // namespace

Matrix& wire_sequence(Wiring& wiring, const Embedded& input) {
  Matrix& output = wiring.make_matrix(input.width, true);
  wiring.add<Sequence>(input, output);
  return output;
}

}  // namespace troupe
