#include "runtime/params/tables/store_settings.hpp"

#include <algorithm>

namespace troupe {
namespace {

/// The number of updates over which the rate of a job's dense parameters rises to its full value.
///
/// Adagrad's first step moves every weight by the full rate, however small its gradient is. Layers
/// with ReLU have no bound, so through them those moves multiply into a huge change of the output.
/// Other models learn better with no warm-up.
uint32_t dense_warm_up_of(const pb::Job& job) {
  constexpr uint32_t kUpdates = 32;
  if (job.has_dense_warm_up()) return job.dense_warm_up();
  const auto has_relu = [](const pb::Layer& layer) {
    return layer.fully_connected().activation() == pb::RELU ||
           layer.convolution().activation() == pb::RELU ||
           layer.activation().function() == pb::RELU;
  };
  return dense_optimizer_of(job).name() == "adagrad" &&
                 std::ranges::any_of(job.graph().layer(), has_relu)
             ? kUpdates
             : 0;
}

}  // namespace

StoreSettings StoreSettings::of(const pb::Job& job) {
  return {
      .placement = Placement::of(job),
      .optimizer = job.optimizer(),
      .dense_optimizer = dense_optimizer_of(job),
      .seed = job.seed(),
      .batch_size = job.batch_size(),
      .admit_after = job.admit_after(),
      .evict_after = job.evict_after(),
      .mode = parse_mode(job.mode()),
      .sync_batches = job.sync_batches(),
      .dense_warm_up = dense_warm_up_of(job),
      .spares_rare_rows = job.cool_down() && job.schedule() == "constant" && job.warm_up() == 0};
}

}  // namespace troupe
