#include <set>

#include "runtime/params/exchange/dispatcher.hpp"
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

}  // namespace troupe::test
