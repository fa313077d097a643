#pragma once

#include <functional>

#include "runtime/clients/cache_store.hpp"

namespace troupe {

/// Gathers writes to a store, which must outlive it. Reads see them at once. Not thread-safe.
class BatchFetcher {
 public:
  /// It flushes at `writes` entries or 64 MiB, and when it is destroyed.
  explicit BatchFetcher(CacheStore& store, size_t writes = 20) : store_(store), writes_(writes) {}
  BatchFetcher(const BatchFetcher&) = delete;
  BatchFetcher& operator=(const BatchFetcher&) = delete;
  ~BatchFetcher();

  /// In one request to each node.
  std::vector<CacheStore::Value> read(const std::vector<std::string>& keys);
  void write(const std::string& key, std::string value);
  void flush();

 private:
  CacheStore& store_;
  size_t writes_;
  std::map<std::string, std::string> unwritten_;
  size_t bytes_ = 0;
};

/// Makes a value only if the cache lacks it. Not thread-safe.
class CacheLoader {
 public:
  /// What it throws reaches the caller, and nothing is cached for that key.
  using Load = std::function<std::string(const std::string& key)>;

  explicit CacheLoader(const CacheOptions& options, size_t writes = 20)
      : store_(options), fetcher_(store_, writes) {}

  std::string get(const std::string& key, const Load& load);
  std::vector<std::string> get_many(const std::vector<std::string>& keys, const Load& load);
  /// With all that was loaded so far.
  CacheStore& store();
  uint64_t num_keys() { return store().num_keys(); }

 private:
  CacheStore store_;
  BatchFetcher fetcher_;
};

/// Samples from 0 to `size`, as bytes, each made once. Not thread-safe.
class CachedDataset {
 public:
  using Load = std::function<std::string(size_t index)>;

  CachedDataset(size_t size, Load load, const CacheOptions& options, size_t writes = 20)
      : size_(size), load_(std::move(load)), loader_(options, writes) {}

  size_t size() const { return size_; }
  /// These throw for an index past the end.
  std::string operator[](size_t index) { return std::move(get_many({index})[0]); }
  std::vector<std::string> get_many(const std::vector<size_t>& indices);
  CacheLoader& loader() { return loader_; }

 private:
  size_t size_;
  Load load_;
  CacheLoader loader_;
};

}  // namespace troupe
