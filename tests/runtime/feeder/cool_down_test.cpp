#include "runtime/feeder/cool_down.hpp"

#include "tests/fixtures/checks.hpp"

namespace troupe::test {

TEST_CASE("a cool-down holds a bounded part of a task back, and marks only its end") {
  constexpr uint32_t kBatches = 256;
  constexpr size_t kRecords = 8192;
  pb::Lease lease;
  lease.mutable_stage()->set_pass(1);
  for (const uint32_t windows : {1U, 2U, 5U, 40U}) {
    CoolDown cool_down(kRecords);
    uint32_t released = 0;
    for (uint32_t read = 0; read < windows; ++read) {
      auto window = std::make_shared<Window>();
      window->first_batch = read * kBatches;
      window->lines.resize(read + 1 < windows ? kRecords : kRecords - 1);
      cool_down.add({lease, window, 0, kBatches, {}});
      if (const auto slice = cool_down.take()) {
        CHECK(slice->first_batch() == released++ * kBatches);
        CHECK(slice->cooling.end == 0);
      }
      CHECK((released > 0 || windows == 1));
      CHECK((read + 1 - released) * kRecords <= CoolDown::kRecordsAhead + kRecords);
    }
    cool_down.end();
    const uint32_t first_held = released * kBatches;
    while (const auto slice = cool_down.take()) {
      CHECK(slice->first_batch() == released++ * kBatches);
      CHECK(slice->cooling.first == std::max(first_held, windows * kBatches / 3));
      CHECK(slice->cooling.end == windows * kBatches);
    }
    CHECK(released == windows);
  }
}

}  // namespace troupe::test
