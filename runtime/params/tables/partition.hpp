#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/params/tables/applied_set.hpp"
#include "runtime/params/tables/tiered_table.hpp"

namespace troupe {

/// A sparse row, or a dense block keyed by its number. An id that waits for its row has no weights.
struct RowView {
  uint64_t key;
  uint64_t count;
  std::span<const float> weights;
  size_t plane_stride;
  /// Set if it can expire.
  std::optional<RowActivity> activity = {};

  /// Plane 0 is the weights; the optimiser's state follows.
  std::span<const float> plane(size_t number) const {
    return {weights.data() + number * plane_stride, weights.size()};
  }
};

/// A fixed slice of a model's keys: their rows, their optimiser state, and the runs applied to
/// them. Not thread-safe.
class Partition {
 public:
  using Visit = std::function<void(const RowView&)>;

  Partition(PartitionId id, const Tables& tables);
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  /// Notes in `stored` the rows of those keys that are this partition's, or adds to `reads`.
  void look_up(Exchange& exchange, std::vector<ColdRead>& reads);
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

  /// Updates applied over the model's life, and the records that they stand for.
  uint64_t steps() const { return steps_; }
  void set_steps(uint64_t steps) { steps_ = steps; }
  uint64_t clock() const { return clock_; }
  void set_clock(uint64_t clock) { clock_ = clock; }

  /// Under a budget a view lives only while it is visited.
  void for_each_row(size_t table, const Visit& visit) const;
  void for_each_waiting(size_t table, const Visit& visit) const;
  /// Loads a row's weights, and the first `planes` of its state.
  void restore(size_t table, const RowView& saved, size_t planes);

  /// Since the last of the next two calls.
  bool has_changed() const { return changed_; }
  /// For a checkpoint: visits the rows and waiting ids that have changed, or `all`, and returns
  /// what they come from.
  pb::Applied take_changes(bool all, const std::function<void(size_t, const RowView&)>& visit);
  /// After a checkpoint's rows are restored.
  void resume(const pb::Applied& applied);

 private:
  /// Both are empty for a dense table.
  struct Sparse {
    std::optional<TieredTable> rows;
    /// With `admit_after`: the counts of ids from before they had a row.
    std::optional<TieredTable> waiting;
  };

  void apply_sparse(size_t table, const TableExchange& exchange);
  /// Null if the id must wait longer.
  float* admit(size_t table, const TableExchange& exchange, uint32_t number);
  void apply_dense(size_t table, const TableExchange& exchange);
  RowView view_of_row(size_t width, uint64_t key, const float* row) const;
  void require_sound() const;

  PartitionId id_;
  const Tables& tables_;
  std::vector<Sparse> sparse_;
  /// For each table, the blocks that are this partition's.
  std::vector<std::vector<const Block*>> blocks_;
  AppliedSet applied_;
  uint64_t steps_ = 0;
  uint64_t clock_ = 0;
  bool changed_ = true;
  /// Of the rows that an update reaches.
  std::vector<uint32_t> numbers_;
  std::vector<float*> rows_;
  std::vector<const float*> gradients_;
};

}  // namespace troupe
