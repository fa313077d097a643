// Adam keeps two planes of state, m and v:
//   m = b1 m + (1 - b1) g;  v = b2 v + (1 - b2) g^2
//   w -= rate * sqrt(1 - b2^t) / (1 - b1^t) * m / (sqrt(v) + epsilon)
// This is lazy Adam: a sparse row changes only in batches that use it, while t counts all batches.

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/params/optimizers/adam.cpp"
#include <hwy/foreach_target.h>

#include "runtime/params/optimizers/rule-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

void update_adam(const pb::Optimizer& settings, uint64_t step, const RowUpdates& updates) {
  const float b1 = settings.beta1();
  const float b2 = settings.beta2();
  const float epsilon = settings.has_epsilon() ? settings.epsilon() : 1e-8F;
  const auto t = static_cast<double>(step);
  const auto rate = static_cast<float>(settings.learning_rate() * updates.rate_factor *
                                       std::sqrt(1 - std::pow(b2, t)) / (1 - std::pow(b1, t)));
  apply_rule<2>(updates, settings.l2(), [=](auto d, auto& w, auto g, auto& m, auto& v) HWY_ATTR {
    m = hn::MulAdd(hn::Set(d, b1), m, hn::Mul(hn::Set(d, 1 - b1), g));
    v = hn::MulAdd(hn::Set(d, b2), v, hn::Mul(hn::Set(d, 1 - b2), hn::Mul(g, g)));
    w = hn::NegMulAdd(hn::Set(d, rate), hn::Div(m, hn::Add(hn::Sqrt(v), hn::Set(d, epsilon))), w);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(update_adam);
extern const Optimizer kAdam{
    "adam", 2, 0.001F, {"epsilon", "beta1", "beta2"}, TROUPE_DISPATCHED(update_adam)};

}  // namespace troupe
#endif
