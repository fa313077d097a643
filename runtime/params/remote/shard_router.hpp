#pragma once

#include <optional>
#include <vector>

#include "messages/rows.pb.h"
#include "runtime/params/exchange/placement.hpp"

namespace troupe {

/// A trainer's way to parameters in other processes: one message to each shard for a pull, and one
/// for a push. It sends nothing itself. Not thread-safe.
class ShardRouter {
 public:
  ShardRouter(TableSpecs specs, const Placement& placement, uint32_t shards, uint64_t epoch);

  /// By rank. `run` is empty when scoring.
  std::vector<pb::Pull> pulls(Exchange& exchange, std::optional<RunId> run);
  /// Call it when a stage begins. While one scores, dense parameters are pulled only once.
  void begin_stage() { matrices_are_final_ = false; }
  /// Fills in `rows` and `matrix` from the replies, which it keeps until the next ones.
  void take(std::vector<pb::Rows> replies, Exchange& exchange);
  std::vector<pb::Push> pushes(const Exchange& exchange, RunId run) const;

 private:
  /// Calls `visit(number)` for each of the keys that are the shard's.
  template <class Visit>
  void for_each_key(const KeySet& keys, uint32_t rank, Visit visit) const;
  void add_keys(const KeySet& keys, uint32_t rank, pb::TablePart& part) const;
  void take_part(const pb::TablePart& part, uint32_t rank, size_t table, TableExchange& exchange);

  TableSpecs specs_;
  uint32_t partitions_;
  uint64_t epoch_;
  /// By rank and table.
  std::vector<std::vector<std::vector<Block>>> blocks_;
  std::vector<Floats> matrices_;
  std::vector<pb::Rows> replies_;
  bool scoring_ = false;
  bool matrices_are_final_ = false;
};

}  // namespace troupe
