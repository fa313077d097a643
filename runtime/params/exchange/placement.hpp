#pragma once

#include <string>
#include <vector>

#include "runtime/params/exchange/exchange.hpp"

namespace troupe {

/// Dense parameters are cut into blocks of this size. Stored models hold them: never change it.
inline constexpr size_t kBlockFloats = 8192;

/// What decides which partition holds a key or a dense block. Trainers and shards must agree on it.
struct Placement {
  uint32_t partitions = 1;
  /// The name of the Dispatcher that places the dense blocks.
  std::string dispatcher = "round-robin";

  static Placement of(const pb::Job& job) { return {job.partitions(), job.dispatcher()}; }
};

/// The partitions of shard `rank` of `shards`.
struct OwnedPartitions {
  uint32_t rank = 0;
  uint32_t shards = 1;

  bool has(PartitionId id) const { return number(id) % shards == rank; }
};

struct Block {
  uint64_t number;
  size_t floats;
  PartitionId owner;

  /// Where it lies in the whole matrix.
  size_t begin() const { return number * kBlockFloats; }
};

/// The size of a dense parameter's block, or 0 past its last.
size_t block_floats(const pb::TableSpec& spec, uint64_t number);

/// For each table, its blocks that are in `owned`, as the job's dispatcher places them. A sparse
/// table has none: its keys go by `partition_of`.
std::vector<std::vector<Block>> place_blocks(const TableSpecs& specs, const Placement& placement,
                                             OwnedPartitions owned);

}  // namespace troupe
