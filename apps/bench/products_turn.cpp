// Times only the matrix products of ctr-dnn's forward and backward pass, in oneDNN with a batch
// size of 512. Prints the median speed as JSON.

#include <fmt/core.h>
#include <oneapi/dnnl/dnnl.h>

#include "runtime/base/aligned_vector.hpp"
#include "timing.hpp"

int main() {
  using namespace troupe;
  constexpr dnnl_dim_t kBatch = 512;
  constexpr dnnl_dim_t kOut = 400;
  Floats values(kBatch * kOut);
  std::ranges::fill(values, 0.5F);
  Floats results(values.size());
  const float* x = values.data();
  float* y = results.data();

  Timings steps;
  for (int step = 0; step < 100; ++step) {
    steps.time([&] {
      for (const dnnl_dim_t in : {273, 400, 400}) {
        dnnl_sgemm('N', 'N', kBatch, kOut, in, 1, x, in, x, kOut, 0, y, kOut);
        dnnl_sgemm('T', 'N', in, kOut, kBatch, 1, x, in, x, kOut, 0, y, kOut);
        dnnl_sgemm('N', 'T', kBatch, in, kOut, 1, x, kOut, x, kOut, 0, y, in);
      }
    });
  }
  fmt::print("{{\"records_per_second\": {}}}\n", kBatch / steps.median());
}
