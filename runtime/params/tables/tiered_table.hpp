#pragma once

#include "runtime/params/exchange/key_set.hpp"
#include "runtime/params/tables/sparse_table.hpp"
#include "runtime/params/tables/tables.hpp"

namespace troupe {

class TieredTable;

/// A row that a look-up wants from disk. It is read with no lock held.
struct ColdRead {
  PartitionId partition;
  TieredTable* table;
  ColdKey key;
  /// The table's, then. If it has shed rows since, what was read may be stale.
  uint64_t sheddings;
  float** place;
};

/// One partition's rows of one table. Under a budget the coldest move to disk, and come back when
/// they are looked up. Those that have expired are absent, and are freed in time. With neither, it
/// is just its SparseTable. A row in memory overrules its copy on disk. Not thread-safe.
class TieredTable {
 public:
  using Visit = SparseTable::Visit;

  /// `clock` is the partition's. It takes shelves `key_prefix` and `shelf + 1`.
  TieredTable(const Tables& tables, PartitionId partition, const uint64_t& clock,
              uint32_t key_prefix, size_t floats_per_row);

  /// Sets rows[i] for each key i of the partition: null where it has none, or one of `reads` must
  /// say. The rows stay where they are as RowPins describes.
  void look_up(const KeySet& keys, float** rows, std::vector<ColdRead>& reads);
  void finish(const ColdRead& read, const std::optional<std::string>& bytes);
  /// The same for one key, at once.
  float* find(uint64_t key);
  void expect(uint64_t key) const { hot_.expect(key); }
  /// Adds a row of zeros for a key that `find` does not find.
  float* add(uint64_t key);
  /// The place for a row that is being loaded.
  float* restore(uint64_t key);

  /// Call it for each update.
  void count(uint64_t key, float* row, uint32_t occurrences, uint32_t clicks) {
    hot_.add_to_count(key, row, occurrences);
    if (moves_rows_) note_update(row, occurrences, clicks);
  }
  /// These two are only for rows that can expire.
  static RowActivity activity_of(const float* row);
  static void set_activity(float* row, RowActivity activity);

  /// A row from disk lives only while it is visited.
  void for_each(const Visit& visit) const;
  /// From now on, keeps track of the rows that change.
  void mark_all_saved();
  /// Visits those, some perhaps twice, and marks them saved.
  void take_changed(const Visit& visit);

 private:
  bool has_expired(const float* row) const;
  bool may_be_cold(uint64_t key) const { return has_cold_ && cold_->may_have({key_prefix_, key}); }
  /// Null if it has expired.
  float* stamped(float* row) const;
  float* revive(uint64_t key, const std::optional<std::string>& bytes);
  void visit_cold(uint64_t key, std::string_view bytes, const Visit& visit) const;
  void note_update(float* row, uint32_t occurrences, uint32_t clicks);
  void make_room(bool loading);
  void shed();
  void sweep();

  const Tables& tables_;
  ColdRows* cold_;
  PartitionId partition_;
  const uint64_t& clock_;
  uint32_t key_prefix_;
  size_t floats_;
  bool expires_;
  bool moves_rows_;
  SparseTable hot_;
  bool has_cold_ = false;
  uint64_t sheddings_ = 0;
  /// Lists of changed keys, on the second shelf.
  uint64_t cold_lists_ = 0;
  /// Rows that the last sweep left, and that were added since.
  uint64_t survivors_ = 0;
  uint64_t births_ = 0;
  mutable std::vector<float> copy_;
};

}  // namespace troupe
