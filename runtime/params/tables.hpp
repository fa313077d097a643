#pragma once

#include <span>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/params/first_value.hpp"
#include "runtime/params/optimizer.hpp"
#include "runtime/params/pages.hpp"
#include "runtime/params/parameters.hpp"

namespace troupe {

/// A dense parameter: one matrix for the kernels, and blocks of it for the partitions that own
/// them.
struct DenseMatrix {
  /// Stored models hold blocks of this size: never change it.
  static constexpr size_t kBlockFloats = 8192;

  Pages memory;
  size_t size = 0;
  /// Each plane of optimiser state is as far from the weights as this.
  size_t plane_stride = 0;

  float* weights() const { return memory.as<float>(); }
  size_t blocks() const { return (size + kBlockFloats - 1) / kBlockFloats; }
  std::span<float> block(size_t number) const {
    const size_t begin = number * kBlockFloats;
    return {weights() + begin, std::min(kBlockFloats, size - begin)};
  }
};

struct Table {
  pb::TableSpec spec;
  FirstValue first_value;
  /// Empty for a sparse table.
  DenseMatrix matrix;
  /// Dense blocks go round the partitions, and this table's block 0 is this far round.
  size_t first_block = 0;
};

/// What all partitions of a model have in common.
struct Tables {
  /// Dense parameters get their first values here.
  Tables(const TableSpecs& specs, const pb::Job& job);

  PartitionId owner_of_block(size_t table, uint64_t block) const {
    return PartitionId{static_cast<uint32_t>((all[table].first_block + block) % partitions)};
  }

  uint32_t partitions;
  pb::Optimizer settings;
  const Optimizer& optimizer;
  std::vector<Table> all;
};

}  // namespace troupe
