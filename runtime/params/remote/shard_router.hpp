#pragma once

// This folder holds both ends of a pull and a push between processes. In a trainer, a ShardRouter
// splits an exchange into one message for each shard. In a shard, a ShardServer answers them.
//
// Neither class sends anything: they only build and read messages, and their callers carry them.

#include <optional>
#include <vector>

#include "runtime/params/exchange/placement.hpp"
#include "runtime/params/remote/push_pull.hpp"
#include "runtime/params/remote/shared_dense.hpp"

namespace troupe {

/// Connects a trainer to parameters in other processes. It builds one request for each shard, which
/// holds a push, a pull, or a push and then the next pull. Not thread-safe.
class ShardRouter {
 public:
  ShardRouter(TableSpecs specs, const pb::Job& job, uint32_t shards, uint64_t epoch,
              std::shared_ptr<SharedDense> shared = std::make_shared<SharedDense>());

  /// Must be called before a stage's first pull. Dense weights are never used beyond their stage.
  void set_stage(uint32_t stage) { stage_ = stage; }
  /// Adds the gradients of the exchange that was pulled last. They are copied.
  void add_push(const Exchange& exchange, RunId run);
  /// Adds a pull of the exchange's keys. `run` is empty when only scoring. The dense weights are
  /// renewed too, unless the last push left its dense gradients for a later run.
  void add_pull(Exchange& exchange, std::optional<RunId> run);
  /// Returns what has been added, as a request for each shard in order of rank.
  std::vector<ShardRequest> finish();
  /// Fills in the exchange's `rows` and `matrix` from the shards' replies, in order of rank. The
  /// rows point into the replies, which the router keeps until the next call.
  void take(std::vector<ShardReply> replies, Exchange& exchange);

 private:
  /// What the router keeps for one shard.
  struct Route {
    /// The dense blocks that the shard holds, for each table.
    std::vector<std::vector<Block>> blocks;
    pb::PushPull head;
    PayloadWriter payload;
    /// The size of the last request, which the next one is expected to have too.
    size_t last_bytes = 0;
    ShardReply reply;
    /// For each table, the rows of the reply, if they had to be widened.
    std::vector<Floats> widened;
  };

  /// Calls `visit(number)` for each key that belongs to shard `rank`.
  template <class Visit>
  void for_each_key(const KeySet& keys, uint32_t rank, Visit visit) const;
  size_t count_keys(const KeySet& keys, uint32_t rank) const;
  /// Adds an array with `value_of(number)` for each of the shard's keys to its payload.
  template <class ValueOf>
  void write_for_keys(const KeySet& keys, uint32_t rank, ValueOf value_of);
  void add_keys(const KeySet& keys, uint32_t rank, pb::TablePart& part);
  void add_gradients(const TableExchange& from, uint32_t rank, size_t table);
  void take_reply(uint32_t rank, Exchange& exchange);
  bool is_narrow() const { return bfloat16_ && training_; }

  TableSpecs specs_;
  uint32_t partitions_;
  bool bfloat16_;
  uint64_t epoch_;
  std::vector<Route> routes_;
  uint32_t stage_ = 0;
  bool training_ = false;
  Floats scratch_;

  std::shared_ptr<SharedDense> shared_;
  /// The dense weights in use. It is null while a pull of new ones is on its way.
  std::shared_ptr<const DenseCopy> dense_;
  /// The copy that the next pull of dense weights writes. It is null once others may be reading it.
  std::shared_ptr<DenseCopy> own_dense_;
  bool keeps_dense_ = false;
};

}  // namespace troupe
