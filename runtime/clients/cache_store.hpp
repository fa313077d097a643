#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/net/security.hpp"

namespace troupe {

struct CacheOptions {
  /// The dataset's name, which must not be empty. Each dataset has its own separate keys.
  std::string dataset;
  /// Set at most one of `nodes` and `folder`. `nodes` lists the HOST:PORT of each cache node, in
  /// any order. `folder` is a cache that is opened in this process. With neither, a temporary
  /// folder is used.
  std::vector<std::string> nodes = {};
  std::string folder = {};
  /// The most bytes that a cache in a folder may hold.
  uint64_t capacity = uint64_t{16} << 30;
  Security security = {};
  /// If `check` is set, a waiting call runs it ten times a second. It may throw to end the call.
  std::function<void()> check = {};
};

struct CacheCounts {
  uint64_t hits = 0;
  uint64_t misses = 0;
  /// The number of misses, and of dropped writes, that were caused by the failure of a node or its
  /// disk.
  uint64_t failed_reads = 0;
  uint64_t failed_writes = 0;
};

/// A cache of one dataset's values, which are bytes, by key. While a node is down, reads from it
/// are misses and writes to it are dropped, and both are counted. The node is used again once it is
/// back. Thread-safe.
class CacheStore {
 public:
  using Value = std::optional<std::string>;

  /// Opens the cache. Stores in one process can share a folder. Throws an Error if another process
  /// is using the folder.
  explicit CacheStore(const CacheOptions& options);
  CacheStore(const CacheStore&) = delete;
  CacheStore& operator=(const CacheStore&) = delete;
  ~CacheStore();

  Value get(const std::string& key) { return std::move(mget({key})[0]); }
  std::vector<Value> mget(const std::vector<std::string>& keys);
  /// `set` and `mset` throw for a key longer than 4 KiB, or a value longer than 256 MiB.
  void set(std::string key, std::string value) { mset({{std::move(key), std::move(value)}}); }
  void mset(std::map<std::string, std::string> entries);

  /// Returns the number of the dataset's keys on the nodes that are up.
  uint64_t num_keys();
  /// Removes all of the dataset's entries. Throws if a node is down, because its entries would
  /// reappear when it came back.
  void clear();
  /// Returns whether every node is up.
  bool status();
  /// Tells the cache nodes to exit, or releases the folder.
  void shutdown();
  CacheCounts counts() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
