#include "runtime/base/error.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Sums the dot products of all pairs of a record's rows, as a factorisation machine does. That
/// equals half of (the square of the rows' sum, minus the sum of their squares), which takes linear
/// time.
class Interaction : public Layer {
 public:
  Interaction(std::vector<const Embedded*> inputs, Matrix& output)
      : inputs_(std::move(inputs)), width_(inputs_[0]->width), output_(output) {}

  void forward(const Step& step) override {
    output_.start_forward(step.records);
    sums_.assign(step.records * width_, 0);
    std::ranges::fill(output_.values, 0.0F);
    for_each_row(step,
                 [&](size_t record, float weight, const TableExchange& table, uint32_t number) {
                   const float* row = table.rows[number];
                   add_scaled(row, weight, {sum(record), width_});
                   output_.values[record] -= weight * weight * dot(row, row, width_);
                 });
    for (size_t record = 0; record < step.records; ++record) {
      output_.values[record] = (output_.values[record] + dot(sum(record), sum(record), width_)) / 2;
    }
  }

  void backward(const Step& step) override {
    for_each_row(step, [&](size_t record, float weight, TableExchange& table, uint32_t number) {
      const std::span to(table.gradient_sums() + number * width_, width_);
      const float scale = output_.gradients[record] * weight;
      add_scaled(sum(record), scale, to);
      add_scaled(table.rows[number], -scale * weight, to);
    });
  }

 protected:
  float* sum(size_t record) { return &sums_[record * width_]; }

  template <class Visit>
  void for_each_row(const Step& step, Visit visit) const {
    for (const Embedded* input : inputs_) {
      for (size_t record = 0; record < step.records; ++record) {
        for (uint32_t at = input->start_of(record); at < input->start_of(record + 1); ++at) {
          visit(record, input->weight(at), step.exchange[input->table], input->rows[at]);
        }
      }
    }
  }

  std::vector<const Embedded*> inputs_;
  size_t width_;
  Matrix& output_;
  Floats sums_;
};

/// Sums the elementwise products of all pairs of a record's rows. It is an Interaction without the
/// last sum, so that later layers can weigh the dimensions differently for each class.
class InteractionPerDimension final : public Interaction {
 public:
  using Interaction::Interaction;

  void forward(const Step& step) override {
    output_.start_forward(step.records);
    sums_.assign(step.records * width_, 0);
    std::ranges::fill(output_.values, 0.0F);
    for_each_row(step,
                 [&](size_t record, float weight, const TableExchange& table, uint32_t number) {
                   for (size_t i = 0; i < width_; ++i) {
                     const float value = weight * table.rows[number][i];
                     output_.row(record)[i] += value * sum(record)[i];
                     sum(record)[i] += value;
                   }
                 });
  }

  void backward(const Step& step) override {
    for_each_row(step, [&](size_t record, float weight, TableExchange& table, uint32_t number) {
      float* to = table.gradient_sums() + number * width_;
      for (size_t i = 0; i < width_; ++i) {
        to[i] += output_.gradient_row(record)[i] * weight *
                 (sum(record)[i] - weight * table.rows[number][i]);
      }
    });
  }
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
  if (wiring.layer().interaction().per_dimension())
    return wiring.add<InteractionPerDimension>(inputs, wiring.make_matrix(inputs[0]->width, true));
  wiring.add<Interaction>(std::move(inputs), wiring.make_matrix(1, true));
}

}  // namespace troupe
