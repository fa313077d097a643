#include <set>

#include "runtime/params/exchange/dispatcher.hpp"
#include "runtime/params/remote/shard_router.hpp"
#include "runtime/params/remote/shard_server.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/small_store.hpp"

namespace troupe::test {

using Owners = std::vector<PartitionId>;
using Names = std::vector<std::string>;

TEST_CASE("RoundRobin keeps its place between calls until it is reset") {
  RoundRobin dispatcher(3);
  const Names two{"a", "b"};
  CHECK(dispatcher.dispatch(two) == Owners{PartitionId{0}, PartitionId{1}});
  CHECK(dispatcher.dispatch(two) == Owners{PartitionId{2}, PartitionId{0}});
  dispatcher.reset();
  CHECK(dispatcher.dispatch(two) == Owners{PartitionId{0}, PartitionId{1}});
}

TEST_CASE("HashName follows from the name alone, in every process") {
  HashName dispatcher(256);
  // XXH3 of "" starts with the byte 0x2d, and of "a" with 0xe6.
  CHECK(dispatcher.dispatch(Names{"", "a", ""}) ==
        Owners{PartitionId{0x2d}, PartitionId{0xe6}, PartitionId{0x2d}});
}

TEST_CASE("each dense block is on exactly one shard") {
  for (const char* dispatcher : {"round-robin", "hash-name"}) {
    pb::Job job = SmallStore::make_job("sgd", 5);
    job.set_dispatcher(dispatcher);
    std::multiset<std::pair<uint64_t, size_t>> blocks;
    for (uint32_t rank = 0; rank < 3; ++rank) {
      const auto tables = place_blocks(SmallStore::specs(), Placement::of(job), {rank, 3});
      for (const Block& block : tables[1]) blocks.emplace(block.number, block.floats);
    }
    CHECK(blocks == decltype(blocks){{0, 8192}, {1, 8192}, {2, 3616}});
  }
}

TEST_CASE_FIXTURE(SmallStore,
                  "a shard is sent each of its keys once, and refuses what does not fit") {
  ShardRouter router(specs(), Placement::of(job), 2, 0);
  Exchange exchange(2);
  const std::vector<uint64_t> keys{1, 2, 3, 4, 5, 6, 1, 1};
  std::vector<uint32_t> numbers(keys.size());
  exchange[0].keys.add(keys, numbers.data());
  const auto pulls = router.pulls(exchange, RunId{1, TaskId{0}, 0});
  REQUIRE(pulls.size() == 2);
  CHECK(pulls[0].tables(0).keys_size() + pulls[1].tables(0).keys_size() == 6);

  ShardServer first(
      std::make_shared<ParameterStore>(specs(), StoreSettings::of(job), OwnedPartitions{0, 2}));
  CHECK(error_of([&] { first.pull(pulls[1]); }) == Has{"is not on shard 0"});
  exchange[0].gradients.assign(12, 1);
  exchange[1].gradients.assign(kDenseFloats, 1);
  pb::Push push = router.pushes(exchange, {1, TaskId{0}, 0})[0];
  push.mutable_tables(1)->add_values(1);
  const std::string before = first.pull(pulls[0]).SerializeAsString();
  CHECK(error_of([&] { first.push(push); }) == Has{"does not fit table \"dense\""});
  CHECK((first.pull(pulls[0]).SerializeAsString() == before));
}

}  // namespace troupe::test
