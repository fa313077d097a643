#pragma once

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

/// Bytes by dataset and key, in a folder. An entry is whole or absent. Thread-safe.
///
/// When it is full, keys go in their sorted order, from where the last went. Reading a dataset
/// again and again would defeat least-recently-used, and this way a task's blocks go together.
class Cache {
 public:
  static constexpr size_t kMaxKeyBytes = 4096;
  static constexpr size_t kMaxValueBytes = size_t{256} << 20;
  /// Each has a place in memory.
  static constexpr size_t kMaxKeys = size_t{1} << 25;
  /// Values that were written or read lately stay in this much memory, unless they are large.
  static constexpr size_t kHotBytes = size_t{256} << 20;

  using Value = std::shared_ptr<const std::string>;

  /// Throws if another has the folder, and says who: the `holder` that it gave.
  Cache(Disk& disk, const std::string& folder, uint64_t capacity, uint64_t random,
        const std::string& holder);

  void keep_hot_at_most(uint64_t bytes) { most_hot_ = std::min(most_hot_, bytes); }
  uint64_t id() const { return id_; }
  /// For the first keys: all, unless their values are more than `most_bytes`. Null for a miss, and
  /// for an entry that is damaged.
  std::vector<Value> get(std::string_view dataset, std::span<const std::string_view> keys,
                         size_t most_bytes);
  pb::CacheValues get(const pb::CacheGet& request);
  /// Gives `take` that answer, without copying its values, if that needs neither the disk nor a
  /// wait for another caller. Returns whether it did.
  bool get_at_once(const pb::CacheGet& request,
                   const std::function<void(const pb::CacheValues&)>& take);
  /// A value that would not fit in the empty cache only removes the one before it.
  void set(const pb::CacheSet& request);
  pb::CacheContent count(const pb::CacheCount& request);

 private:
  using Sizes = absl::btree_map<std::string, uint32_t>;

  void note(const std::string& name, uint32_t size);
  Sizes::iterator forget(Sizes::iterator entry, KeyStore::Changes& changes);
  void evict(KeyStore::Changes& changes);
  void write(const KeyStore::Changes& changes);
  void load_index();
  const std::string& name_for(std::string_view dataset, std::string_view key);
  /// Without `from_disk`, it gives nothing if a key would need that.
  std::vector<Value> find_all(std::string_view dataset, std::span<const std::string_view> keys,
                              size_t most_bytes, bool from_disk);
  Value read(const std::string& name);
  void keep_hot(const std::string& name, const Value& value);

  uint64_t capacity_;
  uint64_t most_hot_ = std::min<uint64_t>(kHotBytes, capacity_);
  std::shared_ptr<void> claim_;
  uint64_t id_ = 0;

  std::mutex mutex_;
  std::unique_ptr<KeyStore> store_;
  /// By name, which is the dataset after its length, and then the key.
  Sizes sizes_;
  absl::flat_hash_map<std::string, uint64_t> keys_by_dataset_;
  uint64_t bytes_ = 0;
  std::string evicted_last_;
  absl::flat_hash_map<std::string, Value> hot_;
  /// In the order they came, with what each was counted as.
  std::deque<std::pair<std::string, size_t>> hot_order_;
  size_t hot_bytes_ = 0;
  std::string name_;
};

/// The one of `count` caches that has a key. Adding or losing one moves only its own share.
size_t cache_for(std::string_view key, size_t count, const std::function<uint64_t(size_t)>& id_of);

}  // namespace troupe
