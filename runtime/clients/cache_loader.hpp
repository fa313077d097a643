#pragma once

#include <functional>

#include "runtime/clients/cache_store.hpp"

namespace troupe {

/// Buffers writes to a CacheStore, which must outlive it. Its own reads see the buffered writes at
/// once. Not thread-safe.
class BatchFetcher {
 public:
  /// The buffer is flushed when it holds `writes` entries or 64 MiB, and when the fetcher is
  /// destroyed.
  explicit BatchFetcher(CacheStore& store, size_t writes = 20) : store_(store), writes_(writes) {}
  BatchFetcher(const BatchFetcher&) = delete;
  BatchFetcher& operator=(const BatchFetcher&) = delete;
  ~BatchFetcher();

  /// Returns the value of each key. The keys that are not in the buffer are read with one `mget`.
  std::vector<CacheStore::Value> read(const std::vector<std::string>& keys);
  void write(const std::string& key, std::string value);
  void flush();

 private:
  CacheStore& store_;
  size_t writes_;
  std::map<std::string, std::string> unwritten_;
  size_t bytes_ = 0;
};

/// A read-through cache, which computes a value only if the cache does not have it. Not
/// thread-safe.
class CacheLoader {
 public:
  /// Computes the value for a key. If it throws, the exception reaches the caller, and nothing is
  /// cached for that key.
  using Load = std::function<std::string(const std::string& key)>;

  explicit CacheLoader(const CacheOptions& options, size_t writes = 20)
      : store_(options), fetcher_(store_, writes) {}

  std::string get(const std::string& key, const Load& load);
  std::vector<std::string> get_many(const std::vector<std::string>& keys, const Load& load);
  /// Flushes the values that have been loaded so far, and returns the store.
  CacheStore& store();
  uint64_t num_keys() { return store().num_keys(); }

 private:
  CacheStore store_;
  BatchFetcher fetcher_;
};

/// A dataset of samples with the indices 0 to `size` - 1. Each sample is a string of bytes, which
/// is loaded once and then read from the cache. Not thread-safe.
class CachedDataset {
 public:
  using Load = std::function<std::string(size_t index)>;

  CachedDataset(size_t size, Load load, const CacheOptions& options, size_t writes = 20)
      : size_(size), load_(std::move(load)), loader_(options, writes) {}

  size_t size() const { return size_; }
  /// `operator[]` and `get_many` throw a UsageError for an index that is out of range.
  std::string operator[](size_t index) { return std::move(get_many({index})[0]); }
  std::vector<std::string> get_many(const std::vector<size_t>& indices);
  CacheLoader& loader() { return loader_; }

 private:
  size_t size_;
  Load load_;
  CacheLoader loader_;
};

}  // namespace troupe
