#include "runtime/base/interval_set.hpp"

#include <doctest/doctest.h>

#include <set>

#include "runtime/base/random.hpp"

namespace troupe::test {

TEST_CASE("an interval set agrees with a plain set") {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Random random{seed};
    IntervalSet intervals;
    std::set<uint32_t> plain;
    CHECK(intervals.is_first(0));
    for (int i = 0; i < 100; ++i) {
      const uint32_t value = random.below(15);
      REQUIRE(intervals.insert(value) == plain.insert(value).second);
      const auto size = static_cast<uint32_t>(plain.size());
      REQUIRE(intervals.is_first(size) == (*plain.rbegin() + 1 == size));
      REQUIRE_FALSE(intervals.is_first(size + 1));
    }
  }
}

}  // namespace troupe::test
