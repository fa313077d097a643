#include "runtime/nn/gathered_rows.hpp"

#include "runtime/base/prefetch.hpp"
#include "runtime/kernels/elementwise.hpp"

namespace troupe {

void GatheredRows::collect(const Step& step) {
  numbers.resize(ids.size());
  step.exchange[table].keys.add(ids, numbers.data());
}

void GatheredRows::gather(const Step& step) {
  constexpr size_t kAhead = 4;
  const auto& rows = step.exchange[table].rows;
  start_forward(numbers.size());
  for (size_t i = 0; i < records; ++i) {
    if (i + kAhead < records) prefetch<CacheLevel::kL2>(rows[numbers[i + kAhead]], width);
    std::copy_n(rows[numbers[i]], width, row(i));
  }
}

void GatheredRows::scatter(const Step& step) {
  float* sums = step.exchange[table].gradient_sums();
  for (size_t i = 0; i < records; ++i)
    add_scaled(gradient_row(i), 1, {sums + numbers[i] * width, width});
}

}  // namespace troupe
