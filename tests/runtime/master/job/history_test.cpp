#include "runtime/master/job/history.hpp"

#include "tests/fixtures/checks.hpp"

namespace troupe::test {

TEST_CASE("a long job's history stays small and even, and keeps the end of each pass") {
  History history;
  for (int second = 1; second <= 100'000; ++second) {
    pb::Sample sample;
    sample.set_seconds(second);
    sample.set_ends_pass(second % 10'000 == 0);
    if (sample.ends_pass() || history.is_due(second)) history.add(sample);
  }
  const History::Samples& samples = history.samples();
  CHECK(samples.size() == History::kMaxSamples);
  CHECK(std::ranges::count(samples, true, &pb::Sample::ends_pass) == 10);
  for (int i = 1; i < samples.size(); ++i)
    CHECK(samples[i].seconds() - samples[i - 1].seconds() < 500);
}

}  // namespace troupe::test
