#pragma once

#include <atomic>
#include <mutex>
#include <span>

#include "runtime/base/error.hpp"
#include "runtime/host/budget.hpp"
#include "runtime/params/tables/pages.hpp"

namespace troupe {

/// A failure of the disk that holds the cold rows. It can surface in any operation that uses that
/// disk, and has its own type so that a loader does not mistake it for a damaged file.
struct ColdFailure : Error {
  explicit ColdFailure(std::string_view why)
      : Error(
            "cannot store the rows that do not fit in --memory: {}\n  set TMPDIR to a disk with "
            "room",
            why) {}
};

/// Names a row on disk. Each table of each partition has a `key_prefix` of its own.
struct ColdKey {
  uint32_t key_prefix;
  uint64_t key;
};

/// Keeps on disk the rows that do not fit in the memory budget, and decides whether a store's
/// tables may grow in memory. Nothing here outlives the process: checkpoints copy these rows just
/// as they copy the others. Thread-safe.
class ColdRows {
 public:
  using Visit = std::function<void(uint64_t key, std::string_view bytes)>;

  /// Collects changes, and writes them to disk in batches. A change is written only by a later call
  /// to `put` or `flush`, so it is safe to put the key that a scan is visiting.
  class Writer {
   public:
    explicit Writer(ColdRows& rows) : rows_(rows) {}
    /// Stores `bytes` under `key`, or deletes the key if `bytes` is nullopt.
    void put(ColdKey key, std::optional<std::string> bytes);
    void flush();

   private:
    ColdRows& rows_;
    KeyStore::Changes changes_;
    size_t bytes_ = 0;
  };

  explicit ColdRows(const Budget& budget) : budget_(budget) {}

  /// Returns whether a table may take `bytes` more memory. The limit is lower while `loading`, to
  /// leave room for the job that follows.
  bool grant(size_t bytes, bool loading);
  /// Returns how many floats a table should grow by at a time, given the size of the budget.
  size_t chunk_floats() const;

  /// Whether any row has been sent to disk yet.
  bool is_in_use() const { return open_; }
  /// Whether the key may be on disk. It is never false for a key that was put.
  bool may_have(ColdKey key) const;
  std::vector<std::optional<std::string>> read(std::span<const ColdKey> keys);
  /// Visits every entry that has `key_prefix`, in order of key.
  void scan(uint32_t key_prefix, const Visit& visit);

  /// Returns false once the disk has failed. An update may then be half applied, so nothing more
  /// may be saved.
  bool is_sound() const { return !failed_; }
  void require_sound() const;

  /// How many rows have been moved to disk, and how many have been read back.
  std::atomic<uint64_t> rows_shed = 0;
  std::atomic<uint64_t> rows_fetched = 0;

 private:
  /// Returns the word of the Bloom filter that covers `key`, and the key's bits in that word.
  std::pair<std::atomic_ref<uint64_t>, uint64_t> bits_of(ColdKey key) const;
  /// Calls `use`. If that throws an Error, marks the disk as failed and throws a ColdFailure.
  template <class Use>
  auto with_disk(Use use);

  const Budget& budget_;
  std::atomic<uint64_t> granted_ = 0;
  std::mutex opening_;
  std::atomic<bool> open_ = false;
  std::atomic<bool> failed_ = false;
  /// Why the disk first failed. Any thread may be the one whose error reaches the user, so all
  /// report this. It is written once, before `failed_` is set.
  std::string cause_;
  std::once_flag first_failure_;
  std::shared_ptr<KeyStore> disk_;
  /// A Bloom filter of the keys on disk, so that looking up a new id costs no read. Its size is
  /// fixed, unlike that of RocksDB's own filter.
  Pages filter_;
  uint32_t filter_words_ = 0;
};

}  // namespace troupe
