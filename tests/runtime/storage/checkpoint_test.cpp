#include "runtime/storage/checkpoint.hpp"

#include <numeric>

#include "runtime/base/random.hpp"
#include "runtime/host/memory_disk.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/small_store.hpp"

namespace troupe::test {
namespace {

/// A store to take checkpoints of. Its sparse table is much larger than its dense one.
struct Checkpoints : SmallStore {
  Checkpoints() : SmallStore("adam") {
    std::iota(all.begin(), all.end(), 0);
    train(0, all);
  }

  void take(uint64_t epoch = 1) {
    pb::Capture request;
    request.mutable_name()->set_epoch(epoch);
    request.mutable_name()->set_number(++taken);
    *request.mutable_last() = last;
    const std::shared_ptr<ParameterStore> unowned(std::shared_ptr<void>(), &store);
    last = CheckpointWriter(disk, "state", unowned, request, taken > 1).finish();
  }

  void prune(uint64_t epoch = 1) {
    pb::Prune request;
    request.set_epoch(epoch);
    *request.add_kept() = last;
    prune_checkpoints(disk, "state", {}, request);
  }

  size_t bytes() const {
    size_t sum = 0;
    for (const auto& [name, content] : disk.files) sum += content.size();
    return sum;
  }

  std::vector<uint64_t> all = std::vector<uint64_t>(50'000);
  MemoryDisk disk;
  pb::TableFiles last;
  uint32_t taken = 0;
};

}  // namespace

TEST_CASE_FIXTURE(Checkpoints, "a store from a chain of checkpoints trains on as the first does") {
  Random random{1};
  take();
  const size_t base = bytes();
  for (uint32_t run = 1; run <= 12; ++run) {
    train(run, {random.below(60'000), random.below(60'000), 3}, 0.25F * static_cast<float>(run));
    take();
    prune();
    CHECK(bytes() < 3 * base);
  }
  SmallStore loaded("adam");
  load_checkpoint(disk, "state", last, loaded.store);
  for (SmallStore* each : {static_cast<SmallStore*>(this), &loaded}) {
    each->train(12, {3});  // Run 12 is a repeat, and must be dropped.
    each->train(13, {3, 4});
  }
  CHECK(loaded.counts() == counts());
  CHECK(counts().at(3) == 14);
  CHECK(loaded.weight(3) == weight(3));
  CHECK(loaded.weight(4) == weight(4));
  CHECK(loaded.last_dense_weight() == last_dense_weight());
}

TEST_CASE_FIXTURE(Checkpoints, "a checkpoint writes only what has changed") {
  take();
  const size_t base = bytes();
  take();
  CHECK(bytes() == base);
  train(1, {7});
  take();
  // Adam stores three floats, or 12 bytes, for each dense weight.
  CHECK(bytes() - base < 12 * kDenseFloats + 1000);
}

TEST_CASE_FIXTURE(Checkpoints, "any damage to a checkpoint is found, and the file is named") {
  take();
  train(1, {7});
  take();
  REQUIRE_FALSE(disk.files.empty());
  Random random{2};
  for (const auto& [name, whole] : std::map(disk.files)) {
    const auto load = [&] {
      SmallStore fresh("adam");
      load_checkpoint(disk, "state", last, fresh.store);
    };
    ++disk.files[name][random.below(static_cast<uint32_t>(whole.size()))];
    CHECK(error_of(load) == Has{name});
    disk.files[name] = whole.substr(0, whole.size() - 1);
    CHECK(error_of(load) == Has{name});
    disk.files.erase(name);
    CHECK(error_of(load) == Has{name});
    disk.files[name] = whole;
  }
}

TEST_CASE_FIXTURE(Checkpoints, "a replaced shard prunes nothing of its successor or of others") {
  disk.files["state/checkpoints/notes.txt"] = "mine";
  take(2);
  const auto files = disk.files;
  last.Clear();
  prune(1);
  prune(uint64_t{1} << 32);
  CHECK(disk.files == files);
  prune(2);
  CHECK(disk.files.size() == 1);
}

}  // namespace troupe::test
