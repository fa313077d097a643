#pragma once

#include "runtime/host/disk.hpp"
#include "runtime/kv/kv_tables.hpp"

namespace troupe {

inline constexpr uint32_t kJournalVersion = 1;

/// Keeps a server's tables in a folder, as a snapshot and then the changes to it.
///
/// It takes no lock that a frozen server could hold. A new owner leaves its mark and then reads; an
/// owner writes and then looks for a later mark. So the new one has all that the old one was right
/// to acknowledge. After a call has thrown, the journal and its tables must be dropped. Not
/// thread-safe.
class KvJournal {
 public:
  /// Changes beyond this and the snapshot's own size lead to a new snapshot.
  static constexpr uint64_t kMinChangeBytes = uint64_t{16} << 20;

  /// Takes the folder over and fills `tables`, which are empty and outlive this. `owner` is this
  /// process's own number.
  KvJournal(Disk& disk, std::string folder, uint64_t owner, KvTables& tables);

  /// For a change that the tables have had.
  void add(pb::KvEntry entry);
  /// Returns once all that was added would survive a power cut. It counts only if `is_owner` then.
  void sync();
  bool is_owner() const;

 private:
  void read(const std::string& path);
  void write_snapshot();
  void write_pending();

  Disk& disk_;
  std::string folder_;
  KvTables& tables_;
  /// Starts the names of its files. A later owner's sorts after it.
  std::string term_;
  uint32_t snapshots_ = 0;
  std::unique_ptr<Sink> file_;
  uint64_t snapshot_bytes_ = 0;
  uint64_t bytes_ = 0;
  pb::KvEntries pending_;
};

}  // namespace troupe
