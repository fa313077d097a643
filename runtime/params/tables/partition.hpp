#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/params/tables/applied_set.hpp"
#include "runtime/params/tables/row_rates.hpp"
#include "runtime/params/tables/tiered_table.hpp"

namespace troupe {

/// A view of a sparse row, or of a dense block whose key is its number. An id that is still waiting
/// to be admitted (see `admit_after`) has a count but no weights.
struct RowView {
  uint64_t key;
  uint64_t count;
  std::span<const float> weights;
  size_t plane_stride;
  /// The row's activity, which is set only if rows can expire.
  std::optional<RowActivity> activity = {};

  /// Returns one plane of the row. Plane 0 is the weights, and the optimiser's state follows.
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

  /// Finds the rows of the keys that belong to this partition, and records them in the exchange's
  /// `stored`. Appends to `reads` the keys whose rows may be on disk.
  void look_up(Exchange& exchange, std::vector<ColdRead>& reads);
  /// Applies this partition's part of `exchange`, which is the sum of `runs`, and records those
  /// runs. It drops the update if one of them has been applied before.
  void apply(std::span<const RunId> runs, const Exchange& exchange, Delay delay = {});
  /// Applies an exchange that belongs to no run, so nothing checks for a repeat. Its keys must have
  /// been looked up.
  void update(const Exchange& exchange, Delay delay = {});
  /// Returns the key's row. If it has none, adds one with its initial values.
  float* find_or_add(size_t table, uint64_t key);

  const AppliedSet& applied() const { return applied_; }
  /// Closes a pass, as AppliedSet::close_pass describes.
  std::optional<std::vector<TaskId>> close_pass(const pb::ClosePass& pass);
  /// Forgets which runs have been applied, so that another job can train these rows.
  void forget_runs();

  /// `steps` counts the updates applied over the model's life, and `clock` counts their records.
  uint64_t steps() const { return steps_; }
  void set_steps(uint64_t steps) { steps_ = steps; }
  /// How many of those updates left the dense parameters as they were.
  uint64_t sparse_only_steps() const { return sparse_only_steps_; }
  void set_sparse_only_steps(uint64_t steps) { sparse_only_steps_ = steps; }
  uint64_t clock() const { return clock_; }
  void set_clock(uint64_t clock) { clock_ = clock; }

  /// Calls `visit` for each row or block of a table. Under a memory budget, the RowView that
  /// `visit` gets is valid only during that call.
  void for_each_row(size_t table, const Visit& visit) const;
  /// Visits the ids that have been counted, but have not occurred often enough to get a row.
  void for_each_waiting(size_t table, const Visit& visit) const;
  /// Loads a saved row: its weights, and the first `planes` planes of its optimiser state.
  void restore(size_t table, const RowView& saved, size_t planes);

  /// Whether anything has changed since the last `take_changes` or `resume`.
  bool has_changed() const { return changed_; }
  /// Collects the partition's part of a checkpoint. Visits every dense block, and the rows and
  /// waiting ids that have changed, or every one if `all` is set. Returns the runs, steps and clock
  /// that those values reflect.
  pb::Applied take_changes(bool all, const std::function<void(size_t, const RowView&)>& visit);
  /// Finishes loading a checkpoint, after its rows have been restored. Takes over its runs, steps
  /// and clock, and marks every row as saved.
  void resume(const pb::Applied& applied);

 private:
  /// The storage of one sparse table. Both members are empty for a dense table.
  struct Sparse {
    std::optional<TieredTable> rows;
    /// With `admit_after`, counts the occurrences of each id until it gets a row.
    std::optional<TieredTable> waiting;
  };

  void apply_sparse(size_t table, const TableExchange& exchange, const Damping& damping);
  /// Has the optimiser update the rows in `rows_`, each at its own rate.
  void update_rows(size_t width, const RowRates& rates);
  /// Returns the row for key `number` of the exchange, and adds it if the id has now occurred
  /// `admit_after` times. Until then it only counts the id, and returns null.
  float* admit(size_t table, const TableExchange& exchange, uint32_t number);
  void apply_dense(size_t table, const TableExchange& exchange, Delay delay);
  RowView view_of_row(size_t width, uint64_t key, const float* row) const;
  void require_sound() const;

  PartitionId id_;
  const Tables& tables_;
  std::vector<Sparse> sparse_;
  /// For each table, the dense blocks that belong to this partition.
  std::vector<std::vector<const Block*>> blocks_;
  AppliedSet applied_;
  uint64_t steps_ = 0;
  uint64_t sparse_only_steps_ = 0;
  uint64_t clock_ = 0;
  bool changed_ = true;
  /// Scratch space for `apply_sparse`: the key number, row and gradient of each row that it
  /// updates.
  std::vector<uint32_t> numbers_;
  std::vector<float*> rows_;
  std::vector<const float*> gradients_;
  /// The same rows and gradients, sorted into the groups of RowRates if their rates differ.
  struct Group {
    std::vector<float*> rows;
    std::vector<const float*> gradients;
  };
  std::vector<Group> groups_;
};

}  // namespace troupe
