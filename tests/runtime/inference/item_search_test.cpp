#include "runtime/inference/item_search.hpp"

#include <numeric>
#include <random>

#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

/// Vectors that lie around 40 centres. Every seed gives the same centres.
Vectors clustered_vectors(size_t count, uint32_t seed) {
  constexpr size_t kWidth = 24;
  std::normal_distribution<float> normal;
  std::mt19937 random(1);
  std::vector<float> centres(40 * kWidth);
  for (float& value : centres) value = normal(random);
  random.seed(seed);
  Vectors vectors{kWidth, std::vector<float>(count * kWidth)};
  for (size_t i = 0; i < vectors.values.size(); ++i)
    vectors.values[i] = centres[i % centres.size()] + normal(random) / 2;
  return vectors;
}

struct SearchedItems {
  /// Returns all the items in the order of their scores for a user, by sorting them.
  std::vector<uint32_t> sorted_for(size_t user) const {
    std::vector<double> scores(items.size());
    for (size_t item = 0; item < items.size(); ++item) {
      const auto row = items.row(item);
      scores[item] = std::inner_product(row.begin(), row.end(), users.row(user).begin(), 0.0);
    }
    std::vector<uint32_t> order(items.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](uint32_t a, uint32_t b) { return scores[a] > scores[b]; });
    return order;
  }

  /// Returns the share of the true top ten that `search` finds for users who have had their best
  /// `had_count` items.
  double share_found(const ItemSearch& search, ptrdiff_t had_count) const {
    std::vector<HadItems> had(users.size());
    std::vector<std::vector<uint32_t>> wanted(users.size());
    for (size_t user = 0; user < users.size(); ++user) {
      const std::vector<uint32_t> order = sorted_for(user);
      had[user].assign(order.begin(), order.begin() + had_count);
      std::ranges::sort(had[user]);
      wanted[user].assign(order.begin() + had_count, order.begin() + had_count + 10);
    }
    const std::vector<Ranking> rankings = search.best(users.view(), had, 10);
    double hits = 0;
    for (size_t user = 0; user < users.size(); ++user) {
      REQUIRE(rankings[user].size() == 10);
      CHECK(std::ranges::is_sorted(rankings[user], std::greater(), &ScoredItem::score));
      for (const ScoredItem& found : rankings[user]) {
        CHECK_FALSE(std::ranges::binary_search(had[user], found.item));
        hits += static_cast<double>(std::ranges::count(wanted[user], found.item));
      }
    }
    return hits / static_cast<double>(10 * users.size());
  }

  Vectors items = clustered_vectors(3000, 2);
  Vectors users = clustered_vectors(30, 3);
};

TEST_CASE_FIXTURE(SearchedItems, "an exact search of items finds what sorting them all finds") {
  const ItemSearch search(items, nullptr);
  for (const int had : {0, 7, 2990}) CHECK(share_found(search, had) == 1);
}

TEST_CASE_FIXTURE(SearchedItems,
                  "an index of items finds ten good ones, however long the history") {
  const ItemSearch search(items, std::make_unique<ItemIndex>(items, 1));
  for (const int had : {0, 7, 500, 2990}) CHECK(share_found(search, had) >= 0.95);
}

TEST_CASE("of items with the same score, a search gives the more popular first") {
  const Vectors items{1, std::vector<float>(2500, 1)};
  const Vectors user{1, {2}};
  const std::vector<HadItems> had{{1}};
  const Ranking ranking = ItemSearch(items, nullptr).best(user.view(), had, 2)[0];
  REQUIRE(ranking.size() == 2);
  CHECK(ranking[0].item == 0);
  CHECK(ranking[1].item == 2);
}

}  // namespace
}  // namespace troupe::test
