#include "runtime/params/tables/sparse_table.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "runtime/params/exchange/key_set.hpp"

namespace troupe::test {

TEST_CASE("rows stay where they are while a table grows") {
  SparseTable table(3);
  std::vector<uint64_t> keys{0, UINT64_MAX};
  for (Random random{1}; keys.size() < 300'000;) keys.push_back(random.next());
  std::vector<float*> added;
  added.reserve(keys.size());
  for (const uint64_t key : keys) added.push_back(table.add(key));

  for (uint64_t absent = 1; absent <= 100'000; ++absent) {
    keys.push_back(absent);
    added.push_back(nullptr);
  }
  std::vector<uint32_t> all(keys.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<float*> found(keys.size());
  table.find_many(keys.data(), all, found.data());
  CHECK(found == added);
  keys.resize(300'000);
  std::vector<uint64_t> in_order;
  table.for_each([&](uint64_t key, float* /*row*/) { in_order.push_back(key); });
  CHECK(in_order == keys);
}

TEST_CASE("a table that adds and erases holds what a map would and does not grow") {
  SparseTable table(1, 0, 64);
  std::map<uint64_t, float> wanted;
  Random random{1};
  for (int step = 1; step < 200'000; ++step) {
    const uint64_t key = random.below(1500);
    const float* row = table.find(key);
    REQUIRE((row == nullptr ? 0 : *row) == (wanted.contains(key) ? wanted[key] : 0));
    if (wanted.erase(key) > 0) {
      table.erase(key);
    } else {
      float* added = table.add(key);
      REQUIRE(*added == 0);
      wanted[key] = *added = static_cast<float>(step);
    }
  }
  std::map<uint64_t, float> held;
  table.for_each([&](uint64_t key, const float* row) { held[key] = *row; });
  CHECK(held == wanted);
  CHECK(table.growth() == 0);
}

TEST_CASE("a row's count goes past 32 bits") {
  SparseTable table(1);
  float* row = table.add(7);
  table.add_to_count(7, row, UINT32_MAX);
  table.add_to_count(7, row, 2);
  CHECK(SparseTable::count_of(row) == (uint64_t{1} << 32) + 1);
  CHECK(*row == 0);
}

TEST_CASE("a key set numbers and counts and groups what several layers add") {
  Random random{1};
  KeySet keys;
  for (int batch = 0; batch < 30; ++batch) {
    keys.clear();
    std::map<uint64_t, uint32_t> expected;
    for (int layer = 0; layer < 3; ++layer) {
      std::vector<uint64_t> ids(random.below(300));
      for (uint64_t& id : ids) ++expected[id = uint64_t{random.below(150)} << batch];
      std::vector<uint32_t> numbers(ids.size());
      keys.add(ids, numbers.data());
      for (size_t i = 0; i < ids.size(); ++i) REQUIRE(keys.key(numbers[i]) == ids[i]);
    }
    keys.group(5);
    std::map<uint64_t, uint32_t> counted;
    for (uint32_t partition = 0; partition < 5; ++partition) {
      for (const uint32_t i : keys.in(PartitionId{partition})) {
        REQUIRE(number(partition_of(keys.key(i), 5)) == partition);
        REQUIRE(counted.emplace(keys.key(i), keys.occurrences(i)).second);
      }
    }
    REQUIRE(counted == expected);
  }
}

TEST_CASE("small ids and multiples of 64 spread evenly over partitions") {
  for (const uint64_t step : {1, 64}) {
    for (const uint32_t partitions : {2, 3, 4, 16}) {
      std::vector<double> keys(partitions);
      for (uint64_t i = 1; i <= 1000; ++i) ++keys[number(partition_of(i * step, partitions))];
      const double fair = 1000.0 / partitions;
      for (const double count : keys) CHECK(std::abs(count - fair) < 3 * std::sqrt(fair));
    }
  }
}

}  // namespace troupe::test
