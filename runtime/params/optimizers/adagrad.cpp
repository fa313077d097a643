// Adagrad keeps one plane of state, G, which is the sum of the squared gradients:
//   G += g^2;  w -= rate * g / (sqrt(G) + epsilon)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/params/optimizers/adagrad.cpp"
#include <hwy/foreach_target.h>

#include "runtime/params/optimizers/rule-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

void update_adagrad(const pb::Optimizer& settings, uint64_t /*step*/, const RowUpdates& updates) {
  const float rate = settings.learning_rate() * updates.rate_factor;
  const float epsilon = settings.has_epsilon() ? settings.epsilon() : 1e-6F;
  apply_rule<1>(updates, settings.l2(), [=](auto d, auto& w, auto g, auto& sum, auto&) HWY_ATTR {
    sum = hn::MulAdd(g, g, sum);
    w = hn::NegMulAdd(hn::Set(d, rate), hn::Div(g, hn::Add(hn::Sqrt(sum), hn::Set(d, epsilon))), w);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(update_adagrad);
extern const Optimizer kAdagrad{
    "adagrad", 1, 0.01F, {"epsilon"}, TROUPE_DISPATCHED(update_adagrad), nullptr, true};

}  // namespace troupe
#endif
