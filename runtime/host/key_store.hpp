#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

/// Bytes by key, on a disk. Failures are thrown as Errors that name its folder. It is thread-safe
/// only where its maker says so.
class KeyStore {
 public:
  using Entries = std::map<std::string, std::string>;
  /// A key with no value is removed.
  using Changes = std::map<std::string, std::optional<std::string>>;

  using Visit = std::function<void(std::string_view key, std::string_view value)>;
  /// A ledger's write returns once it would survive a power cut. A cache that is not closed, or
  /// whose write fails, may lose its last ones. Scratch is never opened again.
  enum class Use { kLedger, kCache, kScratch };

  virtual ~KeyStore() = default;
  virtual std::optional<std::string> read(const std::string& key) = 0;
  virtual std::vector<std::optional<std::string>> read_many(const std::vector<std::string>& keys) {
    std::vector<std::optional<std::string>> values;
    values.reserve(keys.size());
    for (const std::string& key : keys) values.push_back(read(key));
    return values;
  }
  /// In the order of the keys.
  virtual void scan(const std::string& prefix, const Visit& visit) = 0;
  Entries read_all() {
    Entries entries;
    scan("", [&](std::string_view key, std::string_view value) { entries.emplace(key, value); });
    return entries;
  }
  /// If it throws or the process dies, all of the changes are made or none is.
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
