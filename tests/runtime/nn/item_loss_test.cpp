#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "tests/fixtures/instruction_sets.hpp"
#include "tests/fixtures/layer_bench.hpp"

namespace troupe::test {
namespace {

using ItemIds = std::vector<uint64_t>;

/// Items have the ids 1, 2, 3 and so on. Each three in a row are equally popular.
uint64_t count_of_item(uint64_t id, uint64_t items) { return 1 + (items - id) / 3; }

/// Returns a job whose id slots are the item, the history and the item's brand.
std::string shop_with(uint64_t items) {
  std::string list;
  for (uint64_t id = 1; id <= items; ++id) {
    list += fmt::format("ids: {} counts: {} feature_ids: {} feature_ends: {} ", id,
                        count_of_item(id, items), 9000 + id % 2, id);
  }
  return R"(input { format: "csv" item: "item" history: "had" item_features: "brand"
    columns { name: "item" kind: CATEGORICAL } columns { name: "had" kind: CATEGORICAL }
    columns { name: "brand" kind: CATEGORICAL } } dictionary { items { )" +
         list + "} }";
}

/// Returns a graph whose user is the sum of the last three items, or with `every_position` is each
/// of them.
std::string towers(const std::string& loss, const std::string& item_input = R"("@item")") {
  const bool has_positions = loss.find("every_position") != std::string::npos;
  return fmt::format(R"(table {{ name: "t" width: 5 }}
    layer {{ name: "recent" input: "@history" embedding {{ table: "t" last: 3 history_decay: 1 }} }}
    layer {{ name: "rows" input: [{}] embedding {{ table: "t" }} }}
    layer {{ name: "item" input: "rows" pool {{}} }}
    layer {{ name: "user" input: "recent" {} }}
    layer {{ name: "loss" input: ["user", "item"] in_batch_softmax {{ {} }} }})",
                     item_input, has_positions ? "scale { factor: 1 }" : "pool {}", loss);
}

void add_visit(pb::Batch& batch, uint64_t item, const ItemIds& history) {
  batch.add_ids(item);
  batch.add_ends(static_cast<uint32_t>(batch.ids_size()));
  batch.mutable_ids()->Add(history.begin(), history.end());
  for (int slot = 0; slot < 2; ++slot) batch.add_ends(static_cast<uint32_t>(batch.ids_size()));
  batch.set_records(batch.records() + 1);
}

/// Item 2 is a target twice, one user has no history, and item 77 is not in the catalogue.
void set_few_visits(pb::Batch& batch) {
  batch.Clear();
  add_visit(batch, 2, {6, 5, 4, 1});
  add_visit(batch, 3, {});
  add_visit(batch, 2, {3, 77});
  add_visit(batch, 77, {1});
}

double score_for(Bench& bench, std::span<const uint64_t> recent, uint64_t item) {
  double sum = 0;
  for (const uint64_t id : recent) {
    const std::span<float> row = bench.row("t", id);
    sum += std::inner_product(row.begin(), row.end(), bench.row("t", item).begin(), 0.0);
  }
  return sum;
}

TEST_CASE("in_batch_softmax has the right gradients") {
  for (const char* loss :
       {"temperature: 0.5", "negatives: 9 logq: false", "every_position: true negatives: 3"}) {
    INFO(loss);
    on_each_instruction_set([&] {
      Bench bench(towers(loss, R"("@item", "@item_features")"), {}, shop_with(20));
      set_few_visits(bench.batch);
      bench.check_gradients();
    });
  }
}

TEST_CASE("in_batch_softmax has the right gradients when its scores take several blocks") {
  Bench bench(towers("negatives: 2000"), {}, shop_with(900));
  bench.batch.Clear();
  for (uint64_t user = 0; user < 400; ++user)
    add_visit(bench.batch, 1 + user % 2, {3 + user / 150});
  bench.bind();
  const std::vector<float> gradients = bench.gradients()["t"];
  // The first rows are those of the histories and the targets, which all the blocks add to.
  for (size_t at = 0; at < 25; ++at) {
    float& value = bench.parameters["t"][at];
    value += 0.01F;
    const double above = bench.loss();
    value -= 0.02F;
    CHECK(gradients[at] == doctest::Approx((above - bench.loss()) / 0.02).epsilon(1e-3));
    value += 0.01F;
  }
}

TEST_CASE("in training, each position predicts the next item among the batch's distinct targets") {
  Bench bench(towers("every_position: true temperature: 2"), {}, shop_with(6));
  set_few_visits(bench.batch);
  bench.bind();
  const std::vector<std::pair<uint64_t, uint64_t>> pairs{{5, 4}, {4, 1}, {1, 2}, {77, 2}};
  double expected = 0;
  for (const auto& pair : pairs) {
    const auto corrected = [&](uint64_t item) {
      const double chance = 1 - std::exp(-4 * static_cast<double>(count_of_item(item, 6)) / 9);
      return score_for(bench, {&pair.first, 1}, item) / 2 - std::log(chance);
    };
    // The first user has had 4 by the second position, and 1 by the third.
    double total = std::exp(corrected(2));
    if (pair.first != 1) total += std::exp(corrected(1));
    if (pair.first != 1 && pair.first != 4) total += std::exp(corrected(4));
    expected += std::log(total) - corrected(pair.second);
  }
  CHECK(bench.forward().loss == doctest::Approx(expected));
  CHECK(bench.forward().counts.examples() == pairs.size());
}

/// The sums that a test should report, worked out one item at a time.
struct CountedRanks {
  uint64_t hits = 0;
  double gain = 0;

  void add(uint64_t rank) {
    hits += rank <= 10 ? 1 : 0;
    gain += rank <= 10 ? 1 / std::log2(static_cast<double>(rank) + 1) : 0;
  }
  void check(const pb::Ranks& ranks, uint64_t records) const {
    CHECK(hits > 0);
    CHECK(ranks.count() == records);
    CHECK(ranks.within_10() == hits);
    CHECK(ranks.gain_within_10() == doctest::Approx(gain));
  }
};

TEST_CASE("a test ranks each item among all that the user has not had, as a plain count does") {
  constexpr uint64_t kItems = 700;
  Bench bench(towers("temperature: 0.5"), {}, shop_with(kItems));
  bench.batch.Clear();
  Random random{1};
  std::vector<std::pair<uint64_t, ItemIds>> visits(300);
  for (auto& visit : visits) {
    const auto draw = [&] { return 1 + random.below(random.below(2) == 0 ? 15 : kItems); };
    visit = {draw(), ItemIds(random.below(7))};
    std::ranges::generate(visit.second, draw);
    add_visit(bench.batch, visit.first, visit.second);
  }
  add_visit(bench.batch, kItems + 1, {1});
  bench.bind(Purpose::kTest);
  // These items tie, and their long vectors bring them into many users' top ten.
  for (const uint64_t twin : {1, 2, 600}) std::ranges::fill(bench.row("t", twin), 3.1F);

  CountedRanks model;
  CountedRanks popularity;
  double loss = 0;
  for (const auto& [item, history] : visits) {
    const auto recent = std::span(history).last(std::min<size_t>(history.size(), 3));
    const double own = score_for(bench, recent, item);
    uint64_t rank = 0;
    uint64_t popular_rank = 0;
    double total = 0;
    for (uint64_t other = 1; other <= kItems; ++other) {
      if (other != item && std::ranges::count(history, other) > 0) continue;
      const double score = score_for(bench, recent, other);
      rank += score >= own ? 1 : 0;
      popular_rank += count_of_item(other, kItems) >= count_of_item(item, kItems) ? 1 : 0;
      total += std::exp(2 * (score - own));
    }
    model.add(history.empty() ? popular_rank : rank);
    popularity.add(popular_rank);
    loss += std::log(total);
  }
  const Outcome& outcome = bench.forward();
  model.check(outcome.counts.item_ranks(), 301);
  popularity.check(outcome.counts.popular_ranks(), 301);
  CHECK(outcome.counts.examples() == 300);
  CHECK(outcome.loss == doctest::Approx(loss));
}

TEST_CASE("the test batches of one stage read the items' rows once") {
  Bench bench(towers(""), {}, shop_with(30));
  set_few_visits(bench.batch);
  const auto rows_read = [&](uint32_t stage, Purpose purpose) {
    bench.network().set_stage(stage);
    bench.bind(purpose);
    bench.forward();
    return bench.parameters["t"].size() / 5;
  };
  CHECK(rows_read(1, Purpose::kTest) == 31);
  const double loss = bench.loss();
  CHECK(rows_read(1, Purpose::kTest) == 5);
  CHECK(bench.loss() == loss);
  CHECK(rows_read(2, Purpose::kTest) == 31);
  CHECK(rows_read(2, Purpose::kTrain) == 6);
  CHECK(rows_read(2, Purpose::kTest) == 31);
}

TEST_CASE("each tower runs alone, and a user's vector is divided by the temperature") {
  Bench bench(towers("every_position: true temperature: 0.5", R"("@item", "@item_features")"), {},
              shop_with(6));
  set_few_visits(bench.batch);
  // Each row is filled with its key.
  std::vector<std::array<float, 5>> rows;
  const auto fill = [&](Exchange& exchange) {
    rows.resize(exchange[0].keys.size());
    exchange[0].rows.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i].fill(static_cast<float>(exchange[0].keys.key(i)));
      exchange[0].rows[i] = rows[i].data();
    }
  };
  const InputView users = bench.network().user_vectors(bench.batch, fill).value();
  REQUIRE(users.rows == 4);
  CHECK(std::vector{users.at(0, 0), users.at(1, 0), users.at(2, 4), users.at(3, 0)} ==
        std::vector<float>{2, 0, 154, 2});
  bench.set_batch("records: 1 ids: [3, 9001] ends: [1, 1, 2]");
  CHECK(bench.network().item_vectors(bench.batch, fill).values == Floats(5, 9004));
}

TEST_CASE("the catalogue gives an item as a record that has only the item's own slots") {
  pb::Items items;
  for (const uint64_t id : {5, 6}) {
    items.add_ids(id);
    items.add_counts(1);
    items.add_feature_floats(static_cast<float>(id));
  }
  for (const uint64_t brand : {50, 60, 61}) items.add_feature_ids(brand);
  for (const uint32_t end : {1, 3}) items.add_feature_ends(end);
  const Schema schema{.id_slots = {"brand", "town", "item"},
                      .float_slots = {{"age", 1}, {"price", 1}},
                      .classes = {},
                      .item_slot = 2,
                      .item_features = {"brand", "price"}};
  pb::Batch batch;
  ItemCatalogue(items).append(1, schema, batch);
  CHECK(batch.ShortDebugString() ==
        "records: 1 ids: 60 ids: 61 ids: 6 ends: 2 ends: 2 ends: 3 floats: 0 floats: 6");
  CHECK_FALSE(ItemCatalogue(items).is_cold({}, schema));
}

TEST_CASE("towers that share a layer or read each other's slots are refused") {
  const auto changed = [](std::string graph, const std::string& from, const std::string& to) {
    graph.replace(graph.find(from), from.size(), to);
    return error_of([&] { Bench(graph, {}, shop_with(3)); });
  };
  CHECK(changed(towers(""), R"(input: "recent")", R"(input: "rows")") ==
        Has{R"(layer "rows": it feeds both)"});
  CHECK(changed(towers(""), "@history", "@ids") == Has{"describes the item to predict"});
  CHECK(changed(towers(""), "@item", "@history") == Has{"does not describe an item"});
  CHECK(changed(towers("every_position: true"), "@history", "@user_features") ==
        Has{R"(a sequence over "@history" alone)"});
  CHECK(changed(towers("temperature: 2"), "temperature: 2", "temperature: 0") ==
        Has{"temperature"});
}

}  // namespace
}  // namespace troupe::test
