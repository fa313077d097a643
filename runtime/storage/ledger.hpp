#pragma once

#include <google/protobuf/message_lite.h>

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/host/disk.hpp"

namespace troupe {

inline constexpr uint32_t kLedgerVersion = 1;

/// What a master must remember, as messages by key. Changes are seen at once, and last once
/// `commit` has returned. Only that call waits for the disk. Thread-safe.
class Ledger {
 public:
  using Message = google::protobuf::MessageLite;

  /// Opens the ledger of a --state folder, or makes one that `random` tells from all others. Throws
  /// if another process has it, or it is damaged or of a later format.
  Ledger(Disk& disk, const std::string& state, uint64_t random);

  /// Returns false if nothing is there.
  bool get(const std::string& key, Message& message) const;
  std::vector<std::string> keys(const std::string& prefix) const;
  void put(const std::string& key, const Message& message);
  void erase(const std::string& key);
  /// One that this ledger has never given. Commit before it is used.
  uint64_t raise_epoch();

  /// The changes that are made while the result lives are committed all or none.
  std::unique_lock<std::recursive_mutex> together() const { return std::unique_lock(mutex_); }
  /// If it throws, the changes go with the next commit.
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
