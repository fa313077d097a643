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
  /// Its keys are apart from those of any other name. It must not be empty.
  std::string dataset;
  /// Give at most one of these. With neither, it is a temporary folder. `nodes` has the HOST:PORT
  /// of each cache node, in any order. A folder is opened in this process.
  std::vector<std::string> nodes = {};
  std::string folder = {};
  /// In bytes, for a folder.
  uint64_t capacity = uint64_t{16} << 30;
  Security security = {};
  /// If set, a call that waits calls it ten times a second. What it throws ends the call.
  std::function<void()> check = {};
};

struct CacheCounts {
  uint64_t hits = 0;
  uint64_t misses = 0;
  /// The misses, and the writes that were dropped, because a node or its disk had failed.
  uint64_t failed_reads = 0;
  uint64_t failed_writes = 0;
};

/// One dataset's bytes by key. A node that is down gives misses and drops writes, which are
/// counted, and it is used again when it is back. Thread-safe.
class CacheStore {
 public:
  using Value = std::optional<std::string>;

  /// Stores of one process share a folder. Throws an Error if another process has it.
  explicit CacheStore(const CacheOptions& options);
  CacheStore(const CacheStore&) = delete;
  CacheStore& operator=(const CacheStore&) = delete;
  ~CacheStore();

  Value get(const std::string& key) { return std::move(mget({key})[0]); }
  std::vector<Value> mget(const std::vector<std::string>& keys);
  /// These throw for a key above 4 KiB or a value above 256 MiB.
  void set(std::string key, std::string value) { mset({{std::move(key), std::move(value)}}); }
  void mset(std::map<std::string, std::string> entries);

  /// On the nodes that are up.
  uint64_t num_keys();
  /// Throws if a node is down, since its entries would come back.
  void clear();
  /// Whether every node is up.
  bool status();
  /// Ends the nodes, or lets go of the folder.
  void shutdown();
  CacheCounts counts() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
