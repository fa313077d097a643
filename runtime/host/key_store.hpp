#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

/// A map from keys to bytes, stored on disk. Failures are thrown as Errors that name its folder. A
/// KeyStore is thread-safe only if the function that opened it says so.
class KeyStore {
 public:
  using Entries = std::map<std::string, std::string>;
  /// A set of writes. A key that has no value is removed.
  using Changes = std::map<std::string, std::optional<std::string>>;

  using Visit = std::function<void(std::string_view key, std::string_view value)>;
  /// What a store is used for, which decides how durable it is. A ledger's write returns only once
  /// it would survive a power cut. A cache may lose its latest writes if it is not closed or if a
  /// write fails. A scratch store is never reopened.
  enum class Use { kLedger, kCache, kScratch };

  virtual ~KeyStore() = default;
  virtual std::optional<std::string> read(const std::string& key) = 0;
  virtual std::vector<std::optional<std::string>> read_many(const std::vector<std::string>& keys) {
    std::vector<std::optional<std::string>> values;
    values.reserve(keys.size());
    for (const std::string& key : keys) values.push_back(read(key));
    return values;
  }
  /// Calls `visit` for each entry whose key starts with `prefix`, in the order of the keys.
  virtual void scan(const std::string& prefix, const Visit& visit) = 0;
  Entries read_all() {
    Entries entries;
    scan("", [&](std::string_view key, std::string_view value) { entries.emplace(key, value); });
    return entries;
  }
  /// Applies the changes atomically. If it throws or the process dies, either all of them are made
  /// or none is.
  virtual void write(const Changes& changes) = 0;
};

inline void apply_changes(const KeyStore::Changes& changes, KeyStore::Entries& entries) {
  for (const auto& [key, value] : changes) {
    if (value) {
      entries[key] = *value;
    } else {
      entries.erase(key);
    }
  }
}

}  // namespace troupe
