#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Copies some of each record's floats from the batch into a matrix.
class FloatSlots final : public Layer {
 public:
  FloatSlots(Columns columns, size_t stride, Matrix& output)
      : columns_(std::move(columns)), stride_(stride), output_(output) {}

  void forward(const Step& step) override {
    float* out = output_.start_forward(step.records).data;
    const float* floats = step.batch.floats().data();
    for (size_t record = 0; record < step.records; ++record) {
      for (const size_t column : columns_) *out++ = floats[record * stride_ + column];
    }
  }

 private:
  Columns columns_;
  size_t stride_;
  Matrix& output_;
};

}  // namespace

Matrix& wire_float_slots(Wiring& wiring, Columns columns) {
  Matrix& output = wiring.make_matrix(columns.size(), false);
  wiring.add<FloatSlots>(std::move(columns), wiring.schema().floats_per_record(), output);
  return output;
}

}  // namespace troupe
