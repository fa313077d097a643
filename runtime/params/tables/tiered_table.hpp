#pragma once

#include "runtime/params/exchange/key_set.hpp"
#include "runtime/params/tables/sparse_table.hpp"
#include "runtime/params/tables/tables.hpp"

namespace troupe {

class TieredTable;

/// A request to read one row from disk for a look-up. The read is done with no lock held.
struct ColdRead {
  PartitionId partition;
  TieredTable* table;
  ColdKey key;
  /// How often the table had shed rows to disk when this read was queued. If it has done so again
  /// since, the bytes that were read may be stale.
  uint64_t sheddings;
  /// The address at which to store the pointer to the row, for the look-up that asked for it.
  float** place;
};

/// One partition's rows of one table. Under a memory budget, the least used rows move to disk, and
/// come back when they are looked up. Expired rows count as absent, and their memory is freed
/// later. Without a budget or expiry, this is just a SparseTable. A row in memory takes precedence
/// over its copy on disk. Not thread-safe.
class TieredTable {
 public:
  using Visit = SparseTable::Visit;

  /// `clock` is the partition's clock. On disk, the table uses `key_prefix` for its rows and
  /// `key_prefix + 1` for lists of changed keys.
  TieredTable(const Tables& tables, PartitionId partition, const uint64_t& clock,
              uint32_t key_prefix, size_t floats_per_row);

  /// Sets rows[i] for each key i that belongs to the partition, to null if no live row is in
  /// memory. If the row may be on disk, it also appends a request to `reads`. The rows stay in
  /// place for as long as RowPins says.
  void look_up(const KeySet& keys, float** rows, std::vector<ColdRead>& reads);
  /// Completes a request that `look_up` made, given what the disk returned for it.
  void finish(const ColdRead& read, const std::optional<std::string>& bytes);
  /// Returns the key's row, or null if it has none. Unlike `look_up`, it waits for the disk itself.
  float* find(uint64_t key);
  void expect(uint64_t key) const { hot_.expect(key); }
  /// Adds a row of zeros for a key that `find` does not find.
  float* add(uint64_t key);
  /// Returns the memory into which a saved row should be loaded, and adds the row if it is new.
  float* restore(uint64_t key);

  /// Records an update in the row's count and activity. Call it for every update.
  void count(uint64_t key, float* row, uint32_t occurrences, uint32_t clicks) {
    hot_.add_to_count(key, row, occurrences);
    if (moves_rows_) note_update(row, occurrences, clicks);
  }
  /// `activity_of` and `set_activity` may be used only if rows can expire.
  static RowActivity activity_of(const float* row);
  static void set_activity(float* row, RowActivity activity);

  /// Visits every row that has not expired. A row from disk is valid only during its visit.
  void for_each(const Visit& visit) const;
  /// Marks every row as saved, and from then on keeps track of the rows that change.
  void mark_all_saved();
  /// Visits the rows that have changed since they were saved, and marks them saved. It may visit a
  /// row twice.
  void take_changed(const Visit& visit);

 private:
  bool has_expired(const float* row) const;
  bool may_be_cold(uint64_t key) const { return has_cold_ && cold_->may_have({key_prefix_, key}); }
  /// Stamps `row` as just used, and returns it. Returns null if `row` is null or has expired.
  float* stamped(float* row) const;
  /// Puts a row that was read from disk back into memory. Returns null if the disk had none, or if
  /// the row has expired.
  float* revive(uint64_t key, const std::optional<std::string>& bytes);
  void visit_cold(uint64_t key, std::string_view bytes, const Visit& visit) const;
  void note_update(float* row, uint32_t occurrences, uint32_t clicks);
  /// Prepares for one more row. If the table would have to grow, it may first free expired rows or
  /// shed cold ones.
  void make_room(bool loading);
  /// Moves rows that are seldom used to disk.
  void shed();
  /// Frees the rows that have expired, in memory and on disk.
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
  /// How many lists of changed keys are on disk, under `key_prefix_ + 1`.
  uint64_t cold_lists_ = 0;
  /// `survivors_` counts the rows that the last sweep left, and `births_` the rows added since.
  uint64_t survivors_ = 0;
  uint64_t births_ = 0;
  mutable std::vector<float> copy_;
};

}  // namespace troupe
