#pragma once

#include <string>
#include <vector>

#include "runtime/params/exchange/exchange.hpp"

namespace troupe {

/// Dense parameters are cut into blocks of this many floats. Saved models and checkpoints hold such
/// blocks, so it must never change.
inline constexpr size_t kBlockFloats = 8192;

/// The settings that decide which partition holds a key or a dense block. Trainers and shards must
/// agree on them.
struct Placement {
  uint32_t partitions = 1;
  /// The name of the Dispatcher that places the dense blocks.
  std::string dispatcher = "round-robin";

  static Placement of(const pb::Job& job) { return {job.partitions(), job.dispatcher()}; }
};

/// The partitions that belong to one shard: those whose number, modulo `shards`, is its `rank`.
struct OwnedPartitions {
  uint32_t rank = 0;
  uint32_t shards = 1;

  bool has(PartitionId id) const { return number(id) % shards == rank; }
};

/// One block of a dense parameter, with its size and the partition that holds it.
struct Block {
  uint64_t number;
  size_t floats;
  PartitionId owner;

  /// Returns the offset of the block's first float in the whole matrix.
  size_t begin() const { return number * kBlockFloats; }
};

/// Returns how many floats block `number` of a dense parameter has, or 0 if there is no such block.
size_t block_floats(const pb::TableSpec& spec, uint64_t number);

/// Places the dense blocks with the job's dispatcher, and returns for each table the blocks that
/// fall in `owned`. A sparse table has no blocks: `partition_of` places its keys.
std::vector<std::vector<Block>> place_blocks(const TableSpecs& specs, const Placement& placement,
                                             OwnedPartitions owned);

}  // namespace troupe
