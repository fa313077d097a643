#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/params/applied_set.hpp"
#include "runtime/params/sparse_table.hpp"
#include "runtime/params/tables.hpp"

namespace troupe {

/// A sparse row, or a dense block keyed by its number.
struct RowView {
  uint64_t key;
  uint64_t count;
  std::span<float> weights;
  size_t plane_stride;

  /// Plane 0 is the weights; the optimiser's state follows.
  std::span<float> plane(size_t number) const {
    return {weights.data() + number * plane_stride, weights.size()};
  }
};

/// A fixed slice of a model's keys: their rows, their optimiser state, and the runs applied to
/// them. Not thread-safe.
class Partition {
 public:
  Partition(PartitionId id, const Tables& tables);

  /// Notes in `stored` the rows of those keys that are this partition's.
  void look_up(Exchange& exchange) const;
  /// Applies this partition's share of the sum of `runs` and notes them, or drops a repeat.
  void apply(std::span<const RunId> runs, const Exchange& exchange);
  /// Applies a looked-up exchange that has no name.
  void update(const Exchange& exchange);
  /// The key's row, which is added if it has none.
  float* find_or_add(size_t table, uint64_t key);

  const AppliedSet& applied() const { return applied_; }
  /// See AppliedSet.
  std::optional<std::vector<TaskId>> close_pass(const pb::ClosePass& pass);
  /// For another job.
  void forget_runs();

  /// Updates applied over the model's life.
  uint64_t steps() const { return steps_; }
  void set_steps(uint64_t steps) { steps_ = steps; }

  void for_each_row(size_t table, const std::function<void(const RowView&)>& visit) const;
  /// The place for a row that is being loaded.
  RowView restore(size_t table, uint64_t key, uint64_t count);

  /// Since the last of the next two calls.
  bool has_changed() const { return changed_; }
  /// For a checkpoint: visits the rows that have changed, or `all`, and returns what they come
  /// from.
  pb::Applied take_changes(bool all, const std::function<void(size_t, const RowView&)>& visit);
  /// After a checkpoint's rows are restored.
  void resume(const pb::Applied& applied);

 private:
  void apply_sparse(size_t table, const TableExchange& exchange);
  void apply_dense(size_t table, const TableExchange& exchange);
  RowView view_of_row(size_t table, uint64_t key, float* row) const;
  RowView view_of_block(size_t table, const Block& block) const;

  PartitionId id_;
  const Tables& tables_;
  /// Empty at the places of dense tables.
  std::vector<std::optional<SparseTable>> sparse_;
  /// For each table, the blocks that are this partition's.
  std::vector<std::vector<const Block*>> blocks_;
  AppliedSet applied_;
  uint64_t steps_ = 0;
  bool changed_ = true;
  std::vector<float*> rows_;
  std::vector<const float*> gradients_;
};

}  // namespace troupe
