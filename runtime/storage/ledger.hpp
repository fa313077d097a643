#pragma once

#include <google/protobuf/message_lite.h>

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/host/disk.hpp"

namespace troupe {

inline constexpr uint32_t kLedgerVersion = 3;

/// Stores what a master must remember across restarts, as Protobuf messages under string keys. A
/// change is visible at once, and is durable once `commit` has returned. Only `commit` waits for
/// the disk. Thread-safe.
class Ledger {
 public:
  using Message = google::protobuf::MessageLite;

  /// Opens the ledger in a --state folder, or creates one. A new ledger's epochs start from
  /// `random`, which sets them apart from those of any other ledger. Throws if another process has
  /// the ledger open, or if it is damaged or has a newer format.
  Ledger(Disk& disk, const std::string& state, uint64_t random);

  /// Reads the entry for `key` into `message`. Returns false if there is none.
  bool get(const std::string& key, Message& message) const;
  std::vector<std::string> keys(const std::string& prefix) const;
  void put(const std::string& key, const Message& message);
  void erase(const std::string& key);
  /// Returns an epoch that this ledger has never returned before. Commit before using it.
  uint64_t raise_epoch();

  /// Groups changes: those that are made while the result lives are committed together or not at
  /// all.
  std::unique_lock<std::recursive_mutex> together() const { return std::unique_lock(mutex_); }
  /// Writes the changes to disk. If it throws, the next commit tries them again.
  void commit();

 private:
  void change(const std::string& key, std::optional<std::string> value);

  std::string folder_;
  std::shared_ptr<void> claim_;

  mutable std::recursive_mutex mutex_;
  KeyStore::Entries entries_;
  KeyStore::Changes uncommitted_;

  std::mutex store_mutex_;
  std::unique_ptr<KeyStore> store_;
};

}  // namespace troupe
