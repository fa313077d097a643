#include "runtime/params/tables/geo_updates.hpp"

namespace troupe {

void GeoUpdates::open(RunId run) {
  const std::lock_guard lock(mutex_);
  opened_at_[run] = pushes_;
}

uint64_t GeoUpdates::count_push(RunId run) {
  const std::lock_guard lock(mutex_);
  const auto opened = opened_at_.extract(run);
  const uint64_t others = opened ? pushes_ - opened.mapped() : 0;
  ++pushes_;
  return others;
}

void GeoUpdates::push(RunId run, Exchange& exchange) {
  const uint64_t others = count_push(run);
  const float share = 1 / static_cast<float>(others + 1);
  for (size_t table = 0; table < exchange.size() && others > 0; ++table) {
    if (!is_dense(partitions_.tables().all[table].spec)) continue;
    for (float& gradient : exchange[table].gradients) gradient *= share;
  }
  partitions_.apply({&run, 1}, exchange);
}

void GeoUpdates::close_pass(uint32_t /*pass*/, const Action& close) {
  const std::lock_guard lock(mutex_);
  opened_at_.clear();
  close();
}

}  // namespace troupe
