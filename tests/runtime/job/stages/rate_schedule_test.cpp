#include "runtime/job/stages/rate_schedule.hpp"

#include "runtime/job/text_format.hpp"
#include "tests/fixtures/checks.hpp"

namespace troupe::test {

TEST_CASE("a schedule goes by the rows that come before a batch") {
  pb::Lease lease;
  parse_text("stage { pass: 2 } input { rows: 60 } rows_in_pass: 100 rows_before: 20", "lease",
             lease);
  const auto rate = [&](const std::string& settings) {
    pb::Job job;
    parse_text("passes: 2 batch_size: 10 final_rate: 0.0625 " + settings, "job", job);
    return scheduled_rate(job, lease, 3);  // Batch 3 starts three quarters into the job.
  };
  CHECK(rate("") == 1);
  CHECK(rate(R"(schedule: "linear")") == doctest::Approx(0.25 + 0.75 * 0.0625));
  CHECK(rate(R"(schedule: "exponential")") == doctest::Approx(0.125));
  CHECK(rate(R"(schedule: "cosine" warm_up: 0.5)") == doctest::Approx(1.0625 / 2));
  CHECK(rate("warm_up: 0.9") == doctest::Approx(0.8 / 0.9));
  CHECK(rate(R"(schedule: "linear" push_every: 2)") == doctest::Approx(0.3 + 0.7 * 0.0625));
}

}  // namespace troupe::test
