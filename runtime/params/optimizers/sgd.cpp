// Plain SGD keeps no state:
//   w -= rate * g

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/params/optimizers/sgd.cpp"
#include <hwy/foreach_target.h>

#include "runtime/params/optimizers/rule-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

void update_sgd(const pb::Optimizer& settings, uint64_t /*step*/, const RowUpdates& updates) {
  const float rate = settings.learning_rate() * updates.rate_factor;
  apply_rule<0>(updates, settings.l2(), [=](auto d, auto& w, auto g, auto&, auto&) HWY_ATTR {
    w = hn::NegMulAdd(hn::Set(d, rate), g, w);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(update_sgd);
extern const Optimizer kSgd{"sgd", 0, 0.1F, {}, TROUPE_DISPATCHED(update_sgd)};

}  // namespace troupe
#endif
