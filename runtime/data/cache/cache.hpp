#pragma once

// This folder holds the cache, which stores bytes by dataset and key, and the reader that keeps a
// task's parsed records in it. A task gives the same records in the same windows whether it comes
// from the cache or from its file. Whatever the cache lacks is read from the file, so a cache that
// is full, damaged or unreachable only costs time.

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <mutex>
#include <span>

#include "messages/cache.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

inline constexpr uint32_t kCacheVersion = 1;
inline constexpr uint64_t kDefaultCacheBytes = uint64_t{16} << 30;

/// Stores byte strings by dataset and key, in a folder on disk. An entry is either complete or
/// absent. Thread-safe.
///
/// A full cache evicts keys in sorted order, continuing from the last key that it evicted. Evicting
/// the least recently used key would fail on a dataset that is read again and again. Sorted order
/// also evicts the blocks of a task together.
class Cache {
 public:
  static constexpr size_t kMaxKeyBytes = 4096;
  static constexpr size_t kMaxValueBytes = size_t{256} << 20;
  /// The number of keys is limited because the index of all keys is held in memory.
  static constexpr size_t kMaxKeys = size_t{1} << 25;
  /// The most memory that is used for hot values. A value that was recently written or read from
  /// disk is hot, which means that a copy stays in memory, unless the value is large.
  static constexpr size_t kHotBytes = size_t{256} << 20;

  using Value = std::shared_ptr<const std::string>;

  /// Opens or creates the cache in `folder`. `random` becomes the id of a new cache. `holder`
  /// describes this process. If the folder is in use, throws an Error that quotes the `holder` of
  /// whoever is using it. It also throws if the cache has a newer format.
  ///
  /// A cache that cannot be opened is emptied. If that does not help, every key is missing, and
  /// each `set` tries again.
  Cache(Disk& disk, const std::string& folder, uint64_t capacity, uint64_t random,
        const std::string& holder);

  void keep_hot_at_most(uint64_t bytes) { most_hot_ = std::min(most_hot_, bytes); }
  uint64_t id() const { return id_; }
  /// Returns the values of `keys`, in order, but stops early once they add up to more than
  /// `most_bytes`. A value is null if its key is missing or its entry is damaged.
  std::vector<Value> get(std::string_view dataset, std::span<const std::string_view> keys,
                         size_t most_bytes);
  pb::CacheValues get(const pb::CacheGet& request);
  /// Answers `request` by calling `take`, without copying the values. Returns false, and does not
  /// call `take`, if answering would mean reading the disk or waiting for another caller.
  bool get_at_once(const pb::CacheGet& request,
                   const std::function<void(const pb::CacheValues&)>& take);
  /// Stores the request's values. A value that would not fit even in an empty cache is not stored,
  /// but its key's old value is still removed.
  void set(const pb::CacheSet& request);
  /// Reports the number of keys in the request's dataset, and how full the cache is. If the request
  /// has `clear_first`, the dataset is emptied first.
  pb::CacheContent count(const pb::CacheCount& request);

 private:
  using Sizes = absl::btree_map<std::string, uint32_t>;

  /// Locks the folder, and opens the store, if need be by emptying it. Returns the id that is
  /// stored there. A failure that is no reason to empty the cache has the code kPermanent.
  uint64_t open();
  uint64_t open_store(const std::string& own);
  void close();
  void remove_files();
  /// Makes the index agree with the store after a failed write, or else empties the cache.
  void recover();
  void note(const std::string& name, uint32_t size);
  Sizes::iterator forget(Sizes::iterator entry, KeyStore::Changes& changes);
  void evict(KeyStore::Changes& changes);
  void write(const KeyStore::Changes& changes);
  void clear_index();
  void load_index();
  /// Returns the name of an entry, which is valid until the next call.
  const std::string& name_for(std::string_view dataset, std::string_view key);
  /// Looks up keys as `get` does, with the mutex already held. If `from_disk` is false and a value
  /// would have to be read from disk, the result is empty.
  std::vector<Value> find_all(std::string_view dataset, std::span<const std::string_view> keys,
                              size_t most_bytes, bool from_disk);
  Value read(const std::string& name);
  void keep_hot(const std::string& name, const Value& value);

  Disk& disk_;
  std::string folder_;
  std::string holder_;
  uint64_t capacity_;
  uint64_t most_hot_ = std::min<uint64_t>(kHotBytes, capacity_);
  std::shared_ptr<void> folder_lock_;
  uint64_t id_;

  std::mutex mutex_;
  /// The store is null, and the index empty, while the cache cannot be opened.
  std::unique_ptr<KeyStore> store_;
  bool was_emptied_ = false;
  /// The size of each entry's value, by the entry's name. A name consists of the length of the
  /// dataset's name, the dataset's name, and the key.
  Sizes sizes_;
  absl::flat_hash_map<std::string, uint64_t> keys_by_dataset_;
  uint64_t bytes_ = 0;
  std::string evicted_last_;
  absl::flat_hash_map<std::string, Value> hot_;
  /// The names of the hot values, oldest first, each with the bytes that it added to `hot_bytes_`.
  std::deque<std::pair<std::string, size_t>> hot_order_;
  size_t hot_bytes_ = 0;
  std::string name_;
};

/// Returns which of `count` caches is responsible for `key`, by rendezvous hashing. Adding or
/// losing a cache moves only the keys that belong to that cache.
size_t cache_for(std::string_view key, size_t count, const std::function<uint64_t(size_t)>& id_of);

}  // namespace troupe
