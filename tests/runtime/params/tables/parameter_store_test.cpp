#include <numeric>
#include <thread>

#include "tests/fixtures/instruction_sets.hpp"
#include "tests/fixtures/samples.hpp"
#include "tests/fixtures/small_store.hpp"

namespace troupe::test {
namespace {

pb::ClosePass pass_of(uint32_t number, const std::vector<uint32_t>& runs) {
  pb::ClosePass pass;
  pass.set_pass(number);
  pass.mutable_runs()->Add(runs.begin(), runs.end());
  return pass;
}

}  // namespace

TEST_CASE_FIXTURE(SmallStore, "a pull adds no row") {
  CHECK(weight(7) != 0);
  CHECK(pull({7}, Unseen::kZeros)[0].rows[0][1] == 0);
  CHECK(counts().empty());
}

TEST_CASE_FIXTURE(SmallStore, "a repeated run is dropped by every partition") {
  const float sparse = weight(7);
  const float dense = last_dense_weight();
  train(0, {7, 9, 7});
  train(0, {7, 9, 7});
  CHECK(counts() == Counts{{7, 2}, {9, 1}});
  CHECK(weight(7) == sparse - 1);
  CHECK(last_dense_weight() == dense - 1);
}

TEST_CASE("an initial value follows from the seed and table and key alone") {
  SmallStore one("sgd", 1);
  SmallStore many("adam", 7);
  many.train(0, {1, 2, 3});
  const float first = one.weight(99);
  on_each_instruction_set([&] { CHECK(many.weight(99) == first); });
  CHECK(one.weight(98) != first);

  std::array<float, 1> other{};
  Initializer(2, SmallStore::specs()[0]).fill(99, other);
  CHECK(other[0] != first);
}

TEST_CASE("initial values are uniform in their range") {
  std::vector<float> row(100'000);
  Initializer(1, SmallStore::specs()[0]).fill(0, row);
  const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  CHECK(std::ranges::max(row) <= 0.5F);
  CHECK(std::abs(std::accumulate(row.begin(), row.end(), 0.0)) < 300);
  CHECK(squares == doctest::Approx(100'000.0 / 12).epsilon(0.01));
  CHECK(std::abs(std::inner_product(row.begin() + 1, row.end(), row.begin(), 0.0)) < squares / 100);
}

TEST_CASE_FIXTURE(SmallStore, "threads that add the same rows at once lose no update") {
  const float dense = last_dense_weight();
  {
    std::vector<std::jthread> threads;
    for (uint32_t thread = 0; thread < 4; ++thread) {
      threads.emplace_back([this, thread] {
        std::vector<uint64_t> keys(50);
        for (uint32_t step = 0; step < 200; ++step) {
          std::iota(keys.begin(), keys.end(), step * 50);
          train(step * 4 + thread, keys, 0x1p-10F);
        }
      });
    }
  }
  const Counts all = counts();
  CHECK(all.size() == 10'000);
  CHECK(std::ranges::all_of(all, [](const auto& row) { return row.second == 4; }));
  CHECK(last_dense_weight() == doctest::Approx(dense - 800 * 0x1p-10));
}

TEST_CASE_FIXTURE(SmallStore, "in sync mode only the next step's first run commits a step") {
  job.set_mode("sync");
  job.set_sync_batches(2);
  store.begin_job(StoreSettings::of(job));
  const float first = weight(7);
  for (const uint32_t run : {1, 0, 1}) train(run, {7, 7});
  store.open({1, TaskId{0}, 0});
  CHECK(weight(7) == first);
  store.open({1, TaskId{0}, 2});
  CHECK(weight(7) == first - 2);

  // A trainer that was frozen wakes up, and pushes a run of the previous step.
  train(2, {7});
  store.open({1, TaskId{0}, 1});
  train(1, {7, 7});
  CHECK(weight(7) == first - 2);
  store.close_pass(pass_of(1, {3}));
  CHECK(counts() == Counts{{7, 5}});
}

TEST_CASE_FIXTURE(SmallStore, "in geo mode a dense difference is shared among overlapping runs") {
  job.set_mode("geo");
  store.begin_job(StoreSettings::of(job));
  const float sparse = weight(7);
  const float dense = last_dense_weight();
  const Version start = store.open({1, TaskId{0}, 0});
  for (const uint32_t run : {0, 1}) train_from(start, run, {7});
  CHECK(weight(7) == doctest::Approx(sparse - 2));
  CHECK(last_dense_weight() == doctest::Approx(dense - 1.5));
}

TEST_CASE_FIXTURE(SmallStore, "a push says how many others came since its pull") {
  const Version start = store.open({1, TaskId{0}, 0});
  CHECK(train_from(start, 1, {7}) == 0);
  CHECK(train_from(store.open({1, TaskId{0}, 2}), 2, {7}) == 0);
  CHECK(train_from(start, 0, {7}) == 2);
}

TEST_CASE_FIXTURE(SmallStore,
                  "a stale push moves common rows and dense weights less, and rare rows fully") {
  // Id 7 is in all of the eleven runs that the stale one misses, and id 8 is in one.
  const Version start = store.open({1, TaskId{0}, 11});
  train(0, {7, 7, 8});
  for (uint32_t run = 1; run < 11; ++run) train(run, {7});
  const float common = weight(7);
  const float rare = weight(8);
  const float dense = last_dense_weight();
  train_from(start, 11, {7, 8});
  // Three runs may overlap at the full rate, and here twelve did.
  CHECK(weight(7) == doctest::Approx(common - 0.25));
  CHECK(last_dense_weight() == doctest::Approx(dense - 0.25));
  CHECK(weight(8) == doctest::Approx(rare - 1));
}

TEST_CASE("a cool-down spares the rows of rare ids, and a schedule does not") {
  for (const bool has_schedule : {false, true}) {
    pb::Job job = SmallStore::make_job("sgd", 4);
    job.set_cool_down(true);
    if (has_schedule) job.set_schedule("linear");
    SmallStore small(job, nullptr);
    small.train(0, std::vector<uint64_t>(RowRates::kRareBelow, 7));
    const float common = small.weight(7);
    const float rare = small.weight(8);
    Exchange exchange = small.pull({7, 8});
    exchange[0].gradients.assign(4, 1);
    exchange[0].rate_factor = 0.25;
    exchange[1].gradients.assign(SmallStore::kDenseFloats, 0);
    small.store.push({1, TaskId{0}, 1, 0, 1}, exchange, SmallStore::kLatest);
    CHECK(small.weight(7) == doctest::Approx(common - 0.25));
    CHECK(small.weight(8) == doctest::Approx(rare - (has_schedule ? 0.25 : 1)));
  }
}

TEST_CASE("an optimiser whose steps shrink bears more staleness as training goes on") {
  const auto factor = [](const char* optimizer, uint64_t steps) {
    return Damping({.updates = 63}, steps, find_optimizer(optimizer)).dense_factor();
  };
  CHECK(factor("adagrad", 100) == doctest::Approx(2.0 / 64));
  CHECK(factor("adagrad", 10'000'000) == 1);
  CHECK(factor("sgd", 10'000'000) == doctest::Approx(3.0 / 64));
}

TEST_CASE("Adagrad's first steps are shortened for dense weights alone") {
  pb::Job job = SmallStore::make_job("adagrad", 4);
  job.set_dense_warm_up(4);
  SmallStore small(job, nullptr);
  const float sparse = small.weight(7);
  const float dense = small.last_dense_weight();
  small.train(0, {7});
  CHECK(small.weight(7) == doctest::Approx(sparse - 1));
  CHECK(small.last_dense_weight() == doctest::Approx(dense - 0.25));
}

TEST_CASE("a pass closes only with exactly its runs and is never forgotten") {
  AppliedSet applied;
  CHECK(applied.insert({1, TaskId{0}, 1}));
  CHECK_FALSE(applied.close_pass(pass_of(1, {2, 0})));
  CHECK(applied.insert({1, TaskId{0}, 0}));
  CHECK(applied.close_pass(pass_of(1, {2, 0})));
  CHECK_FALSE(applied.insert({1, TaskId{0}, 0}));

  for (const uint32_t run : {0, 1, 2}) CHECK(applied.insert({2, TaskId{0}, run}));
  CHECK_FALSE(applied.close_pass(pass_of(2, {2, 0})));
}

}  // namespace troupe::test
