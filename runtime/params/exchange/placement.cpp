#include "runtime/params/exchange/placement.hpp"

#include <fmt/core.h>

#include "runtime/base/error.hpp"
#include "runtime/params/exchange/dispatcher.hpp"

namespace troupe {

namespace {

size_t floats_in(const pb::TableSpec& spec) { return size_t{spec.rows()} * spec.width(); }
size_t blocks_in(const pb::TableSpec& spec) {
  return (floats_in(spec) + kBlockFloats - 1) / kBlockFloats;
}

}  // namespace

size_t block_floats(const pb::TableSpec& spec, uint64_t number) {
  if (number >= blocks_in(spec)) return 0;
  return std::min(kBlockFloats, floats_in(spec) - number * kBlockFloats);
}

std::vector<std::vector<Block>> place_blocks(const TableSpecs& specs, const Placement& placement,
                                             OwnedPartitions owned) {
  const auto dispatcher = make_dispatcher(placement.dispatcher, placement.partitions);
  std::vector<std::vector<Block>> tables;
  for (const pb::TableSpec& spec : specs) {
    std::vector<std::string> names(blocks_in(spec), spec.name());
    for (size_t i = 0; i < names.size() && names.size() > 1; ++i) {
      names[i] += fmt::format(".block{}", i);
    }
    auto& blocks = tables.emplace_back();
    const std::vector<PartitionId> owners = dispatcher->dispatch(names);
    const auto is_none = [&](PartitionId owner) { return number(owner) >= placement.partitions; };
    if (owners.size() != names.size() || std::ranges::any_of(owners, is_none)) {
      throw Error("the dispatcher {} must give each block a partition below {}",
                  placement.dispatcher, placement.partitions);
    }
    for (uint64_t number = 0; const PartitionId owner : owners) {
      if (owned.has(owner)) blocks.push_back({number, block_floats(spec, number), owner});
      ++number;
    }
  }
  return tables;
}

}  // namespace troupe
