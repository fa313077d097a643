#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Sums the elementwise products of all pairs of a record's rows, in linear time. A factorisation
/// machine also adds up the dimensions, which gives the sum of the pairs' dot products. With
/// `per_dimension` they are kept apart, so that later layers can weigh them for each class.
class Interaction final : public Layer {
 public:
  Interaction(std::vector<const Embedded*> inputs, Matrix& output)
      : inputs_(std::move(inputs)), width_(inputs_[0]->width), output_(output) {}

  void forward(const Step& step) override {
    output_.start_forward(step.records);
    Floats& pairs = adds_dimensions() ? dimensions_ : output_.values;
    for (Floats* zeros : {&sums_, &pairs}) {
      zeros->resize(step.records * width_);
      std::ranges::fill(*zeros, 0.0F);
    }
    for (const Embedded* input : inputs_) {
      pair_up_bags(bags_of(*input, step), step.exchange[input->table].rows.data(), sums_.data(),
                   pairs.data());
    }
    for (size_t record = 0; record < step.records && adds_dimensions(); ++record) {
      const float* first = &dimensions_[record * width_];
      output_.values[record] = std::accumulate(first, first + width_, 0.0F);
    }
  }

  void backward(const Step& step) override {
    for (size_t record = 0; record < step.records && adds_dimensions(); ++record) {
      std::fill_n(&dimensions_[record * width_], width_, output_.gradients[record]);
    }
    const Floats& gradients = adds_dimensions() ? dimensions_ : output_.gradients;
    for (const Embedded* input : inputs_) {
      TableExchange& table = step.exchange[input->table];
      spread_over_pairs(bags_of(*input, step), table.rows.data(), sums_.data(), gradients.data(),
                        table.gradient_sums());
    }
  }

 private:
  bool adds_dimensions() const { return output_.width < width_; }

  /// Returns a bag for each record. The result is valid until the next call.
  Bags bags_of(const Embedded& input, const Step& step) {
    input.list_record_ends(step.records, record_ends_);
    return input.bags(record_ends_, false);
  }

  std::vector<const Embedded*> inputs_;
  size_t width_;
  Matrix& output_;
  std::vector<uint32_t> record_ends_;
  Floats sums_;
  /// If the dimensions are added up, their values in the forward pass, and their gradients in the
  /// backward pass.
  Floats dimensions_;
};

}  // namespace

void wire_interaction(Wiring& wiring) {
  std::vector<const Embedded*> inputs;
  for (int i = 0; i < wiring.layer().input_size(); ++i) {
    inputs.push_back(wiring.embedded_input(i));
    if (inputs.back() == nullptr)
      throw Error("its input {} is not an earlier embedding layer", quote(wiring.layer().input(i)));
    if (inputs.back()->width != inputs[0]->width) throw Error("its inputs' tables differ in width");
  }
  const size_t width = wiring.layer().interaction().per_dimension() ? inputs[0]->width : 1;
  wiring.add<Interaction>(std::move(inputs), wiring.make_matrix(width, true));
}

}  // namespace troupe
