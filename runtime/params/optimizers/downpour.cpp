// Downpour has one rule for dense parameters, and another for sparse rows that uses their shows and
// clicks. docs/models.md has the formulas.

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/params/optimizers/downpour.cpp"
#include <hwy/foreach_target.h>

#include "runtime/params/optimizers/rule-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

void update_downpour(const pb::Optimizer& settings, uint64_t step, const RowUpdates& updates) {
  const float rate = settings.has_dense_learning_rate() ? settings.dense_learning_rate()
                                                        : settings.learning_rate();
  const float mu = settings.has_beta1() ? settings.beta1() : 0.99F;
  const float rho = settings.has_beta2() ? settings.beta2() : 0.9999F;
  const float epsilon = settings.has_epsilon() ? settings.epsilon() : 1e-8F;
  // This is the value of D = rho D + 1 after `step` steps, in closed form.
  const auto decayed_steps = static_cast<float>(
      (1 - std::pow(double{rho}, static_cast<double>(step))) / (1 - double{rho}));
  const float scale = rate * updates.rate_factor * std::sqrt(decayed_steps * (1 + epsilon));
  apply_rule<2>(updates, settings.l2(), [=](auto d, auto& w, auto g, auto& m, auto& s) HWY_ATTR {
    m = hn::MulAdd(hn::Set(d, mu), m, hn::Mul(hn::Set(d, 1 - mu), g));
    s = hn::MulAdd(hn::Set(d, rho), s, hn::Mul(g, g));
    const auto root = hn::Sqrt(hn::Add(s, hn::Set(d, epsilon * decayed_steps)));
    w = hn::NegMulAdd(hn::Set(d, scale), hn::Div(m, root), w);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {
namespace {

/// Takes an Adagrad step in which all of `weights` share one `sum` of squared gradients.
void step_together(const pb::Optimizer& settings, std::span<float> weights, const float* gradient,
                   float scale, float rate_factor, float& sum) {
  const float initial = settings.initial_g2sum();
  const float rate = settings.learning_rate() * rate_factor * std::sqrt(initial / (initial + sum));
  float squares = 0;
  for (float& weight : weights) {
    const float g = scale * *gradient++ + settings.l2() * weight;
    weight = std::clamp(weight - rate * g, -settings.weight_bound(), settings.weight_bound());
    squares += g * g;
  }
  sum += squares / static_cast<float>(weights.size());
}

/// Updates a sparse row. After its weights the row keeps three floats of state: its clicks, the sum
/// of squared gradients for its first weight, and that sum for the other weights.
void update_shown(const pb::Optimizer& settings, const ShownRow& shown) {
  float* state = shown.weights.data() + shown.weights.size();
  const float clicks = state[0] += static_cast<float>(shown.clicks);
  const float scale = static_cast<float>(shown.batch_size) / static_cast<float>(shown.shows);
  step_together(settings, shown.weights.first(1), shown.gradient, scale, shown.rate_factor,
                state[1]);

  const std::span<float> embedx = shown.weights.subspan(1);
  if (embedx.empty()) return;
  const bool created = state[2] > 0 || std::ranges::any_of(embedx, [](float w) { return w != 0; });
  const float score = settings.nonclk_coeff() * (static_cast<float>(shown.all_shows) - clicks) +
                      settings.click_coeff() * clicks;
  if (!created) {
    if (score < settings.embedx_threshold()) return;
    const float first = shown.weights[0];
    shown.initializer.fill(shown.key, shown.weights);
    shown.weights[0] = first;
  }
  step_together(settings, embedx, shown.gradient + 1, scale, shown.rate_factor, state[2]);
}

}  // namespace

HWY_EXPORT(update_downpour);
extern const Optimizer kDownpour{
    "downpour",
    2,
    0.001F,
    {"epsilon", "beta1", "beta2", "dense_learning_rate", "initial_g2sum", "weight_bound",
     "embedx_threshold", "nonclk_coeff", "click_coeff", "shrink_every", "show_click_decay_rate",
     "delete_threshold"},
    TROUPE_DISPATCHED(update_downpour),
    update_shown};

}  // namespace troupe
#endif
