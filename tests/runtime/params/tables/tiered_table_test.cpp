#include <thread>

#include "runtime/host/process_budget.hpp"
#include "runtime/sim/no_room.hpp"
#include "runtime/storage/checkpoint.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/small_store.hpp"

namespace troupe::test {
namespace {

using RowCounts = std::map<uint64_t, uint64_t>;

/// Draws eight keys from a distribution with a few common keys and many rare ones.
std::vector<uint64_t> skewed_keys(Random& random) {
  std::vector<uint64_t> keys(8);
  for (uint64_t& key : keys) key = random.below(1 + random.below(1 + random.below(4000)));
  return keys;
}

/// Returns each sparse row's weights and optimiser state, by key.
std::map<uint64_t, std::vector<float>> whole_rows(SmallStore& small) {
  std::map<uint64_t, std::vector<float>> rows;
  small.store.with_each([&](const Partition& partition) {
    partition.for_each_row(0, [&](const RowView& row) {
      const size_t floats = row.weights.size() * (small.store.tables().optimizer.planes + 1);
      REQUIRE(rows.try_emplace(row.key, row.weights.data(), row.weights.data() + floats).second);
    });
  });
  return rows;
}

/// A reference for admission and eviction, which applies their rules to every row after each
/// record.
struct EagerRows {
  struct Row {
    uint64_t count = 0;
    uint64_t last = 0;
    float score = 0;
  };

  void train(const std::vector<uint64_t>& keys) {
    const uint64_t every = job.optimizer().shrink_every();
    const bool shrinks = every > 0 && ++clock % every == 0;
    if (every == 0) ++clock;
    for (auto& [key, row] : rows) row.score *= shrinks ? 0.5F : 1;
    // An id that is not yet admitted can expire before this record counts. An admitted id that is
    // in this record stays.
    std::erase_if(rows, [&](const auto& entry) {
      const Row& row = entry.second;
      if (row.count >= job.admit_after() && std::ranges::count(keys, entry.first) > 0) return false;
      return (job.evict_after() > 0 && clock - row.last >= job.evict_after()) ||
             (shrinks && row.score < 0.8F);
    });
    for (const uint64_t key : keys) rows[key] = {rows[key].count + 1, clock, rows[key].score + 1};
  }

  RowCounts counts() const {
    RowCounts admitted;
    for (const auto& [key, row] : rows) {
      if (row.count >= job.admit_after()) admitted[key] = row.count;
    }
    return admitted;
  }

  pb::Job job;
  uint64_t clock = 0;
  std::map<uint64_t, Row> rows = {};
};

std::vector<pb::Job> jobs_with_each_lifetime() {
  std::vector<pb::Job> jobs(5, SmallStore::make_job("adam", 4));
  jobs[1].set_evict_after(150);
  jobs[2].set_admit_after(3);
  jobs[3].set_evict_after(150);
  jobs[3].set_admit_after(2);
  pb::Optimizer& downpour = *jobs[4].mutable_optimizer();
  downpour.set_name("downpour");
  downpour.set_nonclk_coeff(1);
  downpour.set_shrink_every(100);
  downpour.set_show_click_decay_rate(0.5F);
  return jobs;
}

/// A budget that is always used up. It spills rows to a real RocksDB, which threads can share.
struct NoRoomOnDisk final : Budget {
  uint64_t bytes() const override { return 4096; }
  uint64_t used() const override { return bytes(); }
  std::shared_ptr<KeyStore> open_scratch() const override { return real.open_scratch(); }
  ProcessBudget real{ProcessBudget::kLeastBytes};
};

}  // namespace

TEST_CASE("rows come and go by the rules, and are the same whether or not they fit in memory") {
  const NoRoom no_room;
  for (const pb::Job& job : jobs_with_each_lifetime()) {
    INFO(job.ShortDebugString());
    SmallStore roomy(job, nullptr);
    SmallStore tight(job, &no_room);
    EagerRows eager{job};
    Random random{1};
    for (uint32_t run = 0; run < 1500; ++run) {
      const std::vector<uint64_t> keys = skewed_keys(random);
      for (SmallStore* each : {&roomy, &tight}) each->train(run, keys);
      eager.train(keys);
      if (run % 101 == 0) REQUIRE(roomy.counts() == eager.counts());
    }
    CHECK(tight.counts() == eager.counts());
    CHECK(whole_rows(tight) == whole_rows(roomy));
    CHECK(tight.store.tables().cold->rows_fetched > 100);
  }
}

TEST_CASE("checkpoints hold the rows that are on disk, and bring none back that has expired") {
  const NoRoom no_room;
  for (const pb::Job& job : jobs_with_each_lifetime()) {
    INFO(job.ShortDebugString());
    MemoryDisk disk;
    SmallStore calm(job, nullptr);
    auto shaken = std::make_shared<SmallStore>(job, &no_room);
    pb::Capture request;
    Random random{2};
    for (uint32_t run = 0; run < 1200; ++run) {
      const std::vector<uint64_t> keys = skewed_keys(random);
      for (SmallStore* each : {&calm, shaken.get()}) each->train(run, keys);
      if (run % 60 != 59) continue;
      request.mutable_name()->set_number(run);
      *request.mutable_last() =
          CheckpointWriter(disk, "state", {shaken, &shaken->store}, request, request.has_last())
              .finish();
      if (run % 180 != 179) continue;
      shaken = std::make_shared<SmallStore>(job, &no_room);
      load_checkpoint(disk, "state", request.last(), shaken->store);
    }
    CHECK_FALSE(calm.counts().empty());
    CHECK(shaken->counts() == calm.counts());
    CHECK(whole_rows(*shaken) == whole_rows(calm));
  }
}

TEST_CASE("rows that have expired give their memory to new ones") {
  pb::Job job = SmallStore::make_job("sgd", 1);
  job.set_evict_after(50);
  SmallStore small(job, nullptr);
  std::set<const float*> places;
  for (uint32_t run = 0; run < 40'000; ++run) {
    small.train(run, {run});
    places.insert(small.pull({run})[0].rows[0]);
  }
  CHECK(small.counts().size() == 50);
  CHECK(places.size() < 10'000);
}

TEST_CASE("once the disk for cold rows has failed, nothing can be saved") {
  NoRoom full;
  full.writes = 20;
  SmallStore small(SmallStore::make_job("adam", 4), &full);
  Random random{3};
  CHECK(error_of([&] {
          for (uint32_t run = 0; run < 1000; ++run) small.train(run, skewed_keys(random));
        }) == Has{"the disk is full\n  set TMPDIR"});
  CHECK(error_of([&] { small.counts(); }) == Has{"the disk is full\n  set TMPDIR"});
}

TEST_CASE("threads lose no update while rows move to RocksDB and back") {
  const NoRoomOnDisk no_room;
  SmallStore small(SmallStore::make_job("adagrad", 2), &no_room);
  constexpr uint32_t kRuns = 1500;
  const auto keys_of_run = [](uint32_t run) {
    Random random{run};
    return skewed_keys(random);
  };
  std::vector<std::jthread> threads;
  for (uint32_t first = 0; first < 3; ++first) {
    threads.emplace_back([&, first] {
      for (uint32_t run = first; run < kRuns; run += 3) {
        const RowPins::Pin pin = small.store.pin();
        small.train(run, keys_of_run(run));
      }
    });
  }
  threads.clear();
  RowCounts wanted;
  for (uint32_t run = 0; run < kRuns; ++run) {
    for (const uint64_t key : keys_of_run(run)) ++wanted[key];
  }
  CHECK(small.counts() == wanted);
  CHECK(small.store.tables().cold->rows_fetched > 100);
}

}  // namespace troupe::test
