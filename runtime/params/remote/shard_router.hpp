#pragma once

// This folder holds both ends of a pull and a push between processes. In a trainer, a ShardRouter
// splits an exchange into one message for each shard. In a shard, a ShardServer answers them.
//
// Neither class sends anything: they only build and read messages, and their callers carry them.

#include <optional>
#include <vector>

#include "messages/rows.pb.h"
#include "runtime/params/exchange/placement.hpp"

namespace troupe {

/// Connects a trainer to parameters in other processes. It builds one message for each shard for a
/// pull, and one for a push, but sends nothing itself. Not thread-safe.
class ShardRouter {
 public:
  ShardRouter(TableSpecs specs, const Placement& placement, uint32_t shards, uint64_t epoch);

  /// Returns a pull for each shard, in order of rank. `run` is empty when only scoring.
  std::vector<pb::Pull> pulls(Exchange& exchange, std::optional<RunId> run);
  /// Must be called when a stage begins. Dense parameters do not change in a stage that only
  /// scores, so they are pulled just once in it.
  void begin_stage() { matrices_are_final_ = false; }
  /// Fills in the exchange's `rows` and `matrix` from the shards' replies, in order of rank. The
  /// rows point into the replies, which the router keeps until the next call.
  void take(std::vector<pb::Rows> replies, Exchange& exchange);
  /// Returns a push for each shard, in order of rank.
  std::vector<pb::Push> pushes(const Exchange& exchange, RunId run) const;

 private:
  /// Calls `visit(number)` for each key that belongs to shard `rank`.
  template <class Visit>
  void for_each_key(const KeySet& keys, uint32_t rank, Visit visit) const;
  void add_keys(const KeySet& keys, uint32_t rank, pb::TablePart& part) const;
  void take_part(const pb::TablePart& part, uint32_t rank, size_t table, TableExchange& exchange);

  TableSpecs specs_;
  uint32_t partitions_;
  uint64_t epoch_;
  /// The dense blocks that each shard holds, indexed by rank and then by table.
  std::vector<std::vector<std::vector<Block>>> blocks_;
  std::vector<Floats> matrices_;
  std::vector<pb::Rows> replies_;
  bool scoring_ = false;
  bool matrices_are_final_ = false;
};

}  // namespace troupe
