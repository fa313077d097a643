#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Computes the pairs of a field-aware factorisation machine. A record's input is x[f][g], the
/// vector that field f has for field g. The output is the sum of x[f][g] . x[g][f] over all f < g.
class FieldPairs final : public Layer {
 public:
  FieldPairs(size_t fields, Matrix& input, Matrix& output)
      : fields_(fields),
        dimensions_(input.width / (fields * fields)),
        input_(input),
        output_(output) {}

  void forward(const Step& step) override {
    output_.start_forward(step.records);
    for (size_t record = 0; record < step.records; ++record) {
      const float* x = input_.row(record);
      std::ranges::fill(dimensions_, 0.0F);
      float* sums = dimensions_.data();
      for_each_pair([&](size_t first, size_t second) {
#pragma omp simd
        for (size_t i = 0; i < dimensions_.size(); ++i) sums[i] += x[first + i] * x[second + i];
      });
      if (output_.width == 1) {
        output_.values[record] = std::accumulate(dimensions_.begin(), dimensions_.end(), 0.0F);
      } else {
        std::ranges::copy(dimensions_, output_.row(record));
      }
    }
  }

  void backward(const Step& step) override {
    if (!input_.wants_gradient) return;
    input_.gradient_sums();
    for (size_t record = 0; record < step.records; ++record) {
      for (size_t i = 0; i < dimensions_.size(); ++i)
        dimensions_[i] = output_.gradient_row(record)[output_.width == 1 ? 0 : i];
      const float* x = input_.row(record);
      const float* gradients = dimensions_.data();
      float* sums = input_.gradient_row(record);
      for_each_pair([&](size_t first, size_t second) {
#pragma omp simd
        for (size_t i = 0; i < dimensions_.size(); ++i) {
          sums[first + i] += gradients[i] * x[second + i];
          sums[second + i] += gradients[i] * x[first + i];
        }
      });
    }
  }

 private:
  /// Calls `visit` with the offsets of x[f][g] and x[g][f], for all f < g.
  template <class Visit>
  void for_each_pair(Visit visit) const {
    const size_t width = dimensions_.size();
    for (size_t f = 0; f < fields_; ++f) {
      for (size_t g = f + 1; g < fields_; ++g)
        visit((f * fields_ + g) * width, (g * fields_ + f) * width);
    }
  }

  size_t fields_;
  /// One record's sum for each dimension, or in the backward pass their gradients.
  std::vector<float> dimensions_;
  Matrix& input_;
  Matrix& output_;
};

}  // namespace

void wire_field_interaction(Wiring& wiring) {
  Matrix& input = wiring.matrix_input();
  const size_t fields = count_fields(wiring.schema());
  if (fields == 0 || input.width == 0 || input.width % (fields * fields) != 0) {
    throw Error(
        "its input has width {0}, which does not divide into {1} x {1} vectors for the {1} fields\n"
        "  pool a per_field table with per_slot, for all the id slots and then all the floats",
        input.width, fields);
  }
  const size_t width =
      wiring.layer().field_interaction().per_dimension() ? input.width / (fields * fields) : 1;
  wiring.add<FieldPairs>(fields, input, wiring.make_matrix(width, input.wants_gradient));
}

}  // namespace troupe
