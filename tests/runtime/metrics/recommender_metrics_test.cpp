#include <doctest/doctest.h>

#include <cmath>
#include <map>

#include "runtime/base/error.hpp"
#include "runtime/base/random.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe::test {
namespace {

struct GroupedRecord {
  uint64_t group = 0;
  float score = 0;
  bool positive = false;
};
using GroupedRecords = std::vector<GroupedRecord>;

/// Returns records with many tied scores. Some groups are large, some have one class, and some
/// records have no group.
GroupedRecords grouped_records(size_t count) {
  Random random{count};
  GroupedRecords records(count);
  for (GroupedRecord& record : records) {
    record.group = random.below(1 + random.below(400));
    record.score = static_cast<float>(random.below(21)) / 20;
    record.positive = random.unit() < record.score;
  }
  return records;
}

pb::Tally tally_of_grouped(std::span<const GroupedRecord> records) {
  pb::Batch batch;
  batch.set_records(static_cast<uint32_t>(records.size()));
  Outcome outcome;
  outcome.predictions.width = 1;
  for (const GroupedRecord& record : records) {
    batch.add_labels(record.positive ? 1 : 0);
    batch.add_groups(record.group);
    outcome.predictions.values.push_back(record.score);
    outcome.loss += std::abs(record.score - (record.positive ? 1.0 : 0.0));
  }
  return tally(batch, outcome);
}

/// Compares every pair of records in each group.
pb::Scores group_scores_by_counting(const GroupedRecords& records) {
  std::map<uint64_t, GroupedRecords> groups;
  for (const GroupedRecord& record : records) groups[record.group].push_back(record);
  groups.erase(0);
  pb::Scores scores;
  double sum = 0;
  double weights = 0;
  for (const auto& [group, own] : groups) {
    double right = 0;
    double pairs = 0;
    for (const GroupedRecord& yes : own) {
      for (const GroupedRecord& no : own) {
        if (!yes.positive || no.positive) continue;
        ++pairs;
        right += yes.score > no.score ? 1 : yes.score == no.score ? 0.5 : 0;
      }
    }
    if (pairs == 0) continue;
    scores.set_groups(scores.groups() + 1);
    sum += static_cast<double>(own.size()) * right / pairs;
    weights += static_cast<double>(own.size());
  }
  scores.set_groups_left_out(groups.size() - scores.groups());
  scores.set_group_auc(sum / weights);
  return scores;
}

void check_group_scores(const pb::Scores& scores, const GroupedRecords& records) {
  const pb::Scores expected = group_scores_by_counting(records);
  CHECK(scores.group_auc() == doctest::Approx(expected.group_auc()).epsilon(1e-12));
  CHECK(scores.groups() == expected.groups());
  CHECK(scores.groups_left_out() == expected.groups_left_out());
}

/// Returns the tally of a model whose label "click" is in `records`, and whose "buy" is in half.
pb::Tally tally_of_two_labels(std::span<const GroupedRecord> records) {
  pb::Tally both;
  both.set_records(static_cast<uint32_t>(records.size()));
  (*both.add_heads() = tally_of_grouped(records)).set_label("click");
  (*both.add_heads() = tally_of_grouped(records.first(records.size() / 2))).set_label("buy");
  both.set_loss(both.heads(0).loss() + both.heads(1).loss());
  return both;
}

pb::Tally tally_of_ranks(const std::vector<uint32_t>& own, const std::vector<uint32_t>& popular) {
  const auto count = [](const std::vector<uint32_t>& all, pb::Ranks& ranks) {
    ranks.set_count(all.size());
    for (const uint32_t rank : all) {
      if (rank > 10) continue;
      ranks.set_within_10(ranks.within_10() + 1);
      ranks.set_gain_within_10(ranks.gain_within_10() + 1 / std::log2(rank + 1));
    }
  };
  pb::Tally tally;
  tally.set_records(static_cast<uint32_t>(own.size()));
  count(own, *tally.mutable_item_ranks());
  count(popular, *tally.mutable_popular_ranks());
  return tally;
}

}  // namespace

TEST_CASE("the AUC within groups equals a count of the pairs in each group") {
  const GroupedRecords records = grouped_records(3000);
  Metrics metrics(Metrics::kFine);
  metrics.add(tally_of_grouped(records));
  check_group_scores(metrics.final_scores(), records);
  CHECK(metrics.final_scores().groups_left_out() > 0);
  CHECK_FALSE(metrics.samples_groups());
  CHECK_FALSE(metrics.scores().has_groups());
}

TEST_CASE("the AUC within groups is undefined if no group has both classes") {
  Metrics metrics(Metrics::kFine);
  metrics.add(tally_of_grouped(GroupedRecords{{0, 0.2F, false}, {0, 0.7F, true}}));
  CHECK_FALSE(metrics.final_scores().has_groups());
  metrics.add(tally_of_grouped(GroupedRecords{{1, 0.2F, false}, {2, 0.7F, true}}));
  CHECK(metrics.final_scores().groups_left_out() == 2);
  CHECK_FALSE(metrics.final_scores().has_group_auc());
}

TEST_CASE("with too many records the AUC within groups keeps some of the groups whole") {
  GroupedRecords records = grouped_records(3000);
  Metrics metrics(Metrics::kFine, 500);
  metrics.add(tally_of_grouped(records));
  CHECK(metrics.samples_groups());
  const pb::GroupedScores kept = metrics.save().grouped();
  CHECK(kept.groups_size() <= 500);
  CHECK(kept.groups_size() > 125);
  std::erase_if(records, [&](const GroupedRecord& record) {
    return std::ranges::count(kept.groups(), record.group) == 0;
  });
  CHECK(std::ssize(records) == kept.groups_size());
  check_group_scores(metrics.final_scores(), records);
}

TEST_CASE("the scores of groups and labels do not depend on how their tallies are merged") {
  const GroupedRecords records = grouped_records(4000);
  std::vector<pb::Tally> tallies(40);
  for (size_t i = 0; i < tallies.size(); ++i)
    tallies[i] = tally_of_two_labels(std::span(records).subspan(100 * i, 100));
  for (const size_t capacity : {Metrics::kGroupedRecords, size_t{600}}) {
    Metrics whole(Metrics::kFine, capacity);
    for (const pb::Tally& tally : tallies) whole.add(tally);
    REQUIRE(whole.final_scores().heads(1).has_group_auc());
    const pb::MetricSums sums = whole.save();
    CHECK(std::cmp_less_equal(
        sums.heads(0).grouped().groups_size() + sums.heads(1).grouped().groups_size(), capacity));
    for (uint64_t seed = 1; seed <= 5; ++seed) {
      Random random{seed};
      random.shuffle(std::span(tallies));
      std::vector<Metrics> feeders(3, Metrics(Metrics::kFine, capacity));
      Metrics master(Metrics::kFine, capacity);
      for (const pb::Tally& tally : tallies) {
        Metrics& feeder = feeders[random.below(3)];
        feeder.add(tally);
        if (random.below(5) == 0) master.merge(feeder.take());
      }
      Metrics resumed(Metrics::kFine, capacity);
      resumed.merge(master.save());
      for (Metrics& feeder : feeders) resumed.merge(feeder.take());
      CHECK(resumed.final_scores().DebugString() == whole.final_scores().DebugString());
    }
  }
}

TEST_CASE("each label is scored as if it were alone, and the AUC is the mean of theirs") {
  const GroupedRecords records = grouped_records(1000);
  pb::Tally both = tally_of_two_labels(records);
  Metrics metrics(Metrics::kFine);
  metrics.add(both);
  const pb::Scores scores = metrics.final_scores();
  for (int i = 0; const pb::Tally& head : both.heads()) {
    Metrics alone(Metrics::kFine);
    alone.add(head);
    pb::Scores expected = alone.final_scores();
    expected.set_label(head.label());
    CHECK(scores.heads(i++).DebugString() == expected.DebugString());
  }
  CHECK(scores.auc() == (scores.heads(0).auc() + scores.heads(1).auc()) / 2);
  CHECK_FALSE(scores.has_accuracy());

  both.mutable_heads(1)->clear_positive_scores();
  Metrics with_one_class(Metrics::kFine);
  with_one_class.add(both);
  CHECK_FALSE(with_one_class.scores().has_auc());
}

TEST_CASE("damaged sums of groups or labels are refused") {
  Metrics metrics(Metrics::kFine);
  metrics.add(tally_of_two_labels(grouped_records(100)));
  pb::MetricSums sums = metrics.save();
  SUBCASE("a list is too short") { sums.mutable_heads(0)->mutable_grouped()->clear_scores(); }
  SUBCASE("there is one label too many") { sums.add_heads(); }
  CHECK_THROWS_AS(metrics.merge(sums), Error);
}

TEST_CASE("items' ranks give the recall and the NDCG, by which models are compared") {
  Metrics feeder(Metrics::kFine);
  Metrics master(Metrics::kFine);
  feeder.add(tally_of_ranks({1, 11}, {7, 50}));
  master.merge(feeder.take());
  feeder.add(tally_of_ranks({3, 7}, {20, 30}));
  master.merge(feeder.take());
  const pb::Scores scores = master.scores();
  CHECK(scores.recall_at_10() == 0.75);
  CHECK(scores.ndcg_at_10() == doctest::Approx((1 + 1.0 / 2 + 1.0 / 3) / 4));
  CHECK(describe(scores.popularity()) == "recall@10 0.2500  ndcg@10 0.0833");

  pb::Scores higher = scores;
  higher.set_ndcg_at_10(0.5);
  higher.set_recall_at_10(0.5);
  higher.set_loss(9);
  CHECK(is_better(higher, scores));
  CHECK_FALSE(is_better(scores, higher));
}

}  // namespace troupe::test
