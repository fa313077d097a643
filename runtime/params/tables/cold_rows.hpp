#pragma once

#include <atomic>
#include <mutex>
#include <span>

#include "runtime/base/error.hpp"
#include "runtime/host/budget.hpp"
#include "runtime/params/tables/pages.hpp"

namespace troupe {

/// Of the disk for cold rows, whatever was being done when it was used.
struct ColdFailure : Error {
  explicit ColdFailure(std::string_view why)
      : Error("the rows that do not fit in --memory: {}\n  set TMPDIR to a disk with room", why) {}
};

/// Each table of each partition has a shelf of its own.
struct ColdKey {
  uint32_t key_prefix;
  uint64_t key;
};

/// The disk behind a store's tables, and their share of the budget. Nothing here outlives the
/// process: checkpoints copy these rows as they do the others. Thread-safe.
class ColdRows {
 public:
  using Visit = std::function<void(uint64_t key, std::string_view bytes)>;

  /// Gathers changes, and writes them a few at a time. The last one given is written only by the
  /// next call, so it may be of the key that a scan is at.
  class Writer {
   public:
    explicit Writer(ColdRows& rows) : rows_(rows) {}
    void put(ColdKey key, std::optional<std::string> bytes);
    void flush();

   private:
    ColdRows& rows_;
    KeyStore::Changes changes_;
    size_t bytes_ = 0;
  };

  explicit ColdRows(const Budget& budget) : budget_(budget) {}

  /// Whether a table may grow by this much. Loading leaves more room, for the job that follows.
  bool grant(size_t bytes, bool loading);
  size_t chunk_floats() const;

  bool is_in_use() const { return open_; }
  /// Never false for a key that was put.
  bool may_have(ColdKey key) const;
  std::vector<std::optional<std::string>> read(std::span<const ColdKey> keys);
  /// In the order of the keys.
  void scan(uint32_t key_prefix, const Visit& visit);

  /// After a failure an update may be half made, so nothing more may be saved.
  bool is_sound() const { return !failed_; }
  void require_sound() const;

  std::atomic<uint64_t> rows_shed = 0;
  std::atomic<uint64_t> rows_fetched = 0;

 private:
  /// A word of the filter, and the key's bits in it.
  std::pair<std::atomic_ref<uint64_t>, uint64_t> bits_of(ColdKey key) const;
  template <class Use>
  auto with_disk(Use use);

  const Budget& budget_;
  std::atomic<uint64_t> granted_ = 0;
  std::mutex opening_;
  std::atomic<bool> open_ = false;
  std::atomic<bool> failed_ = false;
  std::shared_ptr<KeyStore> disk_;
  /// A Bloom filter, so that a new id costs no read. Its size is fixed, unlike RocksDB's.
  Pages filter_;
  uint32_t filter_words_ = 0;
};

}  // namespace troupe
