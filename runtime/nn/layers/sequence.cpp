#include "runtime/base/error.hpp"
#include "runtime/kernels/bags.hpp"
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
    while (single_ends_.size() < input_.rows.size())
      single_ends_.push_back(static_cast<uint32_t>(single_ends_.size() + 1));
    sum_bags(bags(), step.exchange[input_.table].rows.data(),
             output_.start_forward(input_.rows.size()).data);
  }

  void backward(const Step& step) override {
    TableExchange& table = step.exchange[input_.table];
    spread_over_bags(bags(), output_.gradients.data(), table.gradients, table.start_gradients());
  }

 private:
  /// Returns a bag for each id.
  Bags bags() const {
    return input_.bags(std::span(single_ends_).first(input_.rows.size()), false);
  }

  static constexpr size_t kMaxRows = size_t{1} << 21;

  const Embedded& input_;
  Matrix& output_;
  std::vector<uint32_t> ends_;
  /// The numbers 1, 2, 3 and so on, which are the ends of bags that have one row each.
  std::vector<uint32_t> single_ends_;
};

}  // namespace

Matrix& wire_sequence(Wiring& wiring, const Embedded& input) {
  Matrix& output = wiring.make_matrix(input.width, true);
  wiring.add<Sequence>(input, output);
  return output;
}

}  // namespace troupe
