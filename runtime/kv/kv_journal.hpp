#pragma once

#include "runtime/host/disk.hpp"
#include "runtime/kv/kv_tables.hpp"

namespace troupe {

inline constexpr uint32_t kJournalVersion = 1;

/// Stores a server's tables in a folder, as a snapshot followed by the changes to it.
///
/// The journal takes no lock, because a frozen server could hold one for ever. Instead, a new owner
/// writes a mark file before it reads, and an owner looks for a later mark after it writes. So the
/// new owner sees every change that the old one was allowed to acknowledge.
///
/// After any call has thrown, the journal and its tables must be discarded. Not thread-safe.
class KvJournal {
 public:
  /// A new snapshot is written once the changes are larger than both this size and the last
  /// snapshot.
  static constexpr uint64_t kMinChangeBytes = uint64_t{16} << 20;

  /// Takes over the folder, and loads its journal into `tables`, which must be empty and must
  /// outlive this object. `owner` is a number that is unique to this process.
  KvJournal(Disk& disk, std::string folder, uint64_t owner, KvTables& tables);

  /// Adds a change that has already been applied to the tables. The next `sync` writes it.
  void add(pb::KvEntry entry);
  /// Returns once every added change would survive a power cut. The changes may be acknowledged
  /// only if `is_owner` is still true afterwards.
  void sync();
  bool is_owner() const;

 private:
  void read(const std::string& path);
  void write_snapshot();
  void write_pending();

  Disk& disk_;
  std::string folder_;
  KvTables& tables_;
  /// The prefix of the names of this owner's files. A later owner's prefix sorts after it.
  std::string term_;
  uint32_t snapshots_ = 0;
  std::unique_ptr<Sink> file_;
  uint64_t snapshot_bytes_ = 0;
  uint64_t bytes_ = 0;
  pb::KvEntries pending_;
};

}  // namespace troupe
