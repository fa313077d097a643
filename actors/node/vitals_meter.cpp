#include "actors/node/vitals_meter.hpp"

#include "runtime/host/machine.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

pb::Vitals VitalsMeter::take(const Node& node) {
  pb::Vitals vitals;
  const Time now = node.host.clock.now();
  vitals.set_cpu_seconds(cpu_seconds());
  if (last_time_ && now > *last_time_) {
    vitals.set_load((vitals.cpu_seconds() - last_cpu_seconds_) /
                    Seconds(now - *last_time_).count());
  }
  last_time_ = now;
  last_cpu_seconds_ = vitals.cpu_seconds();

  const Budget* budget = node.host.budget;
  vitals.set_resident_bytes(budget != nullptr ? budget->used() : resident_bytes());
  if (budget != nullptr) vitals.set_budget_bytes(budget->bytes());
  if (const auto store = node.store.load().lock(); store && store->tables().cold) {
    vitals.set_rows_shed(store->tables().cold->rows_shed);
    vitals.set_rows_fetched(store->tables().cold->rows_fetched);
  }
  node.tree->describe(vitals);
  return vitals;
}

}  // namespace troupe
