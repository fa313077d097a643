// FTRL-Proximal keeps two planes of state, n and z. With s(n) = beta + sqrt(n):
//   n' = n + g^2;  z += g - w (s(n') - s(n)) / rate
//   w = 0 if |z| <= l1, else (l1 sign(z) - z) / (s(n') / rate + 2 l2)
// s(0) counts as 0, so that a weight's initial value is not lost in its first update. The state
// holds rate * z, so that continuing at another rate does not rescale what was learned.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/params/optimizers/ftrl.cpp"
#include <hwy/foreach_target.h>

#include "runtime/params/optimizers/rule-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

void update_ftrl(const pb::Optimizer& settings, uint64_t /*step*/, const RowUpdates& updates) {
  const float rate = settings.learning_rate() * updates.rate_factor;
  const float beta = settings.beta();
  const float l1 = rate * settings.l1();
  const float l2 = 2 * rate * settings.l2();
  apply_rule<2>(updates, 0, [=](auto d, auto& w, auto g, auto& n, auto& z) HWY_ATTR {
    const auto before =
        hn::IfThenZeroElse(hn::Eq(n, hn::Zero(d)), hn::Add(hn::Sqrt(n), hn::Set(d, beta)));
    n = hn::MulAdd(g, g, n);
    const auto untouched = hn::Eq(n, hn::Zero(d));
    const auto after = hn::Add(hn::Sqrt(n), hn::Set(d, beta));
    z = hn::IfThenZeroElse(
        untouched, hn::NegMulAdd(w, hn::Sub(after, before), hn::MulAdd(hn::Set(d, rate), g, z)));
    const auto shrunk = hn::Sub(hn::CopySign(hn::Min(hn::Abs(z), hn::Set(d, l1)), z), z);
    w = hn::IfThenElse(untouched, w, hn::Div(shrunk, hn::Add(after, hn::Set(d, l2))));
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(update_ftrl);
extern const Optimizer kFtrl{"ftrl",  2,   0.05F, {"l1", "beta"}, TROUPE_DISPATCHED(update_ftrl),
                             nullptr, true};

}  // namespace troupe
#endif
