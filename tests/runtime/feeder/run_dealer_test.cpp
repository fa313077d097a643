#include "runtime/feeder/run_dealer.hpp"

#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

/// Returns a window of ten batches.
Slice window(pb::Stage::Kind kind, const std::vector<uint32_t>& done = {}) {
  Slice slice{{}, std::make_shared<Window>(), 0, 10, {}};
  slice.lease.mutable_stage()->set_kind(kind);
  slice.lease.mutable_done()->Add(done.begin(), done.end());
  return slice;
}

pb::Report report_of(const Slice& slice) {
  pb::Report report;
  for (uint32_t i = 0; i < slice.count; ++i) report.add_tallies()->set_batch(slice.first + i);
  return report;
}

/// Deals and settles all the remaining runs, and lists each slice as FIRST+COUNT.
std::string rest(RunDealer& dealer, uint32_t runs) {
  std::string dealt;
  while (const auto slice = dealer.deal(1, runs)) {
    dealt += fmt::format("{}+{} ", slice->first, slice->count);
    REQUIRE(dealer.settle(1, report_of(*slice)));
  }
  return dealt;
}

}  // namespace

TEST_CASE("a lost trainer's runs are dealt again, and its late report is ignored") {
  RunDealer dealer{pb::Job()};
  dealer.add(window(pb::Stage::EVALUATE));
  const Slice lost = dealer.deal(2, 3).value();
  dealer.take_back(2);
  CHECK_FALSE(dealer.settle(2, report_of(lost)));
  CHECK(rest(dealer, 5) == "0+3 3+5 8+2 ");
}

TEST_CASE("runs are dealt whole, less those that an earlier lease finished") {
  pb::Job job;
  job.set_push_every(2);
  RunDealer dealer(job);
  dealer.add(window(pb::Stage::TRAIN, {0, 2, 6, 8, 20, 30}));
  CHECK(rest(dealer, 1) == "2+2 4+2 8+2 ");
}

TEST_CASE("in sync mode a step is dealt only when the one before is all reported") {
  pb::Job job;
  job.set_mode("sync");
  job.set_sync_batches(2);
  RunDealer dealer(job);
  dealer.add(window(pb::Stage::TRAIN));
  const Slice first = dealer.deal(1, 9).value();
  CHECK(dealer.settle(1, report_of(dealer.deal(1, 9).value())));
  CHECK_FALSE(dealer.has_runs());
  CHECK(dealer.settle(1, report_of(first)));
  CHECK(dealer.deal(1, 9).value().first == 2);
}

}  // namespace troupe::test
