#include "runtime/metrics/metrics.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <map>

#include "runtime/base/error.hpp"
#include "runtime/base/random.hpp"

namespace troupe::test {
namespace {

using Scored = std::vector<std::pair<float, bool>>;

Scored noisy_scores(size_t count, float levels) {
  Random random{count};
  Scored scored;
  while (scored.size() < count) {
    const float score = std::round(static_cast<float>(random.unit()) * levels) / levels;
    scored.emplace_back(score, random.unit() < score);
  }
  return scored;
}

double count_of_pairs(const Scored& scored) {
  double right = 0;
  double pairs = 0;
  for (const auto& [high, positive] : scored) {
    for (const auto& [low, other_positive] : scored) {
      if (!positive || other_positive) continue;
      ++pairs;
      right += high > low ? 1 : high == low ? 0.5 : 0;
    }
  }
  return right / pairs;
}

std::optional<double> auc_of(const Scored& scored, size_t capacity = Metrics::kFine) {
  Auc auc(capacity);
  for (const auto& [score, positive] : scored) auc.add(score, positive);
  return auc.value();
}

}  // namespace

TEST_CASE("AUC equals an exact count of pairs with and without ties") {
  for (const float levels : {3.0F, 50.0F, 1e7F}) {
    const Scored scored = noisy_scores(2000, levels);
    CHECK(auc_of(scored) == count_of_pairs(scored));
  }
  CHECK(auc_of({{0.5F, false}, {std::nextafter(0.5F, 1.0F), true}}) == 1);
}

TEST_CASE("past its capacity AUC stays close and does not depend on the order") {
  Scored scored = noisy_scores(5000, 1e7F);
  const double coarse = auc_of(scored, 1000).value();
  CHECK(std::abs(coarse - count_of_pairs(scored)) < 2e-4);
  std::ranges::sort(scored);
  CHECK(auc_of(scored, 1000) == coarse);
}

TEST_CASE("past its capacity AUC is that of scores that have lost as few bits as they must") {
  Scored scored = noisy_scores(3000, 1e7F);
  const std::optional<double> coarse = auc_of(scored, 100);
  for (uint32_t bits = 1; std::map<float, bool>(scored.begin(), scored.end()).size() > 100;
       ++bits) {
    for (auto& [score, positive] : scored)
      score = std::bit_cast<float>(std::bit_cast<uint32_t>(score) >> bits << bits);
  }
  CHECK(coarse == count_of_pairs(scored));
}

TEST_CASE("sums that feeders take at any times merge into the scores of all their tallies") {
  constexpr size_t kCapacity = 500;
  Random random{1};
  Metrics whole(kCapacity);
  Metrics merged(kCapacity);
  std::vector<Metrics> feeders(3, Metrics(kCapacity));
  for (int batch = 0; batch < 1000; ++batch) {
    const uint32_t feeder = random.below(3);
    pb::Tally one;
    one.set_records(100);
    one.set_correct(random.below(100));
    one.set_loss(random.unit());
    // The feeders see different ranges of scores, so they drop different numbers of bits.
    for (int record = 0; record < 100; ++record) {
      const auto score = static_cast<float>(0.5 + random.unit() * std::pow(0.01, feeder) / 2);
      random.unit() < score ? one.add_positive_scores(score) : one.add_negative_scores(score);
    }
    one.add_classes(random.below(5 + feeder));
    one.mutable_ranks()->set_count(1);
    one.mutable_ranks()->set_reciprocals(random.unit());
    one.mutable_targets()->set_count(1);
    one.mutable_targets()->set_absolute_errors(random.unit());
    whole.add(one);
    feeders[feeder].add(one);
    if (random.below(20) > 0) continue;
    const pb::MetricSums sums = feeders[feeder].take();
    CHECK(std::cmp_less_equal(sums.scores_size(), kCapacity));
    merged.merge(sums);
  }
  for (Metrics& feeder : feeders) merged.merge(feeder.take());
  CHECK(merged.scores().DebugString() == whole.scores().DebugString());
  CHECK(merged.save().class_counts().at(6) == whole.save().class_counts().at(6));
}

TEST_CASE("a histogram that is malformed is refused") {
  pb::MetricSums sums;
  sums.add_scores(1);
  CHECK_THROWS_AS(Auc(10).merge(sums), Error);
}

TEST_CASE("AUC of one class is undefined") {
  CHECK_FALSE(auc_of({{0.2F, true}, {0.7F, true}}));
  CHECK_FALSE(auc_of({}));
}

TEST_CASE("scores are the same bits in any order of tallies") {
  Random random{1};
  std::vector<pb::Tally> tallies(500);
  for (pb::Tally& one : tallies) {
    one.set_records(2);
    one.set_loss(random.unit());
    one.add_positive_scores(static_cast<float>(random.unit()));
    one.add_negative_scores(static_cast<float>(random.unit() * 1e-6));
  }
  const auto total = [&] {
    Metrics metrics(Metrics::kFine);
    for (const pb::Tally& one : tallies) metrics.add(one);
    return metrics.scores().SerializeAsString();
  };
  const std::string first = total();
  REQUIRE_FALSE(first.empty());
  random.shuffle(std::span(tallies));
  CHECK(total() == first);
}

}  // namespace troupe::test
