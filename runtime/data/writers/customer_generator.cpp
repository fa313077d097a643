#include "runtime/data/writers/customer_generator.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace troupe {

Truth CustomerGenerator::append_row(std::string& text) {
  constexpr std::array kPlans{"basic", "family", "premium"};
  constexpr std::array kCities{"Lima", "Lyon", "Oslo", "Pune", "Quito", "Turin"};
  const uint64_t id = random_.next() >> 16;
  const uint32_t month = random_.below(72);
  const uint32_t day = 1 + random_.below(28);
  const uint32_t plan = random_.below(kPlans.size());
  const uint32_t city = random_.below(kCities.size());
  const uint32_t age = 18 + random_.below(62);
  const bool hides_age = random_.below(10) == 0;
  const double fee = 10 + 15 * plan + 30 * random_.unit();
  const auto calls = static_cast<int>(-2 * std::log(1 - random_.unit()));
  // New customers leave more often, and so do the youngest, the oldest, those who call much, and
  // those who pay much for the basic plan. The city makes no difference.
  const double logit = -4.2 + month / 30.0 + std::pow((age - 50.0) / 22, 2) +
                       0.4 * std::min(calls, 8) + (plan == 0 ? (fee - 20) / 6 : 0);
  const double probability = 1 / (1 + std::exp(-logit));
  const bool churned = random_.unit() < probability;
  fmt::format_to(std::back_inserter(text), "C{:012X},{}-{:02}-{:02},{},{},{},{:.2f},{},{}\n", id,
                 2019 + month / 12, 1 + month % 12, day, kPlans.at(plan), kCities.at(city),
                 hides_age ? "" : std::to_string(age), fee, calls, churned ? "yes" : "no");
  return {static_cast<float>(probability), churned};
}

}  // namespace troupe
