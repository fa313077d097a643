#pragma once

#include <map>
#include <optional>
#include <string>

namespace troupe {

/// Bytes by key, on a disk. Failures are thrown as Errors that name its folder. Not thread-safe.
class KeyStore {
 public:
  using Entries = std::map<std::string, std::string>;
  /// A key with no value is removed.
  using Changes = std::map<std::string, std::optional<std::string>>;

  virtual ~KeyStore() = default;
  virtual Entries read_all() = 0;
  /// Returns once the changes would survive a power cut. If it throws or the process dies, all of
  /// them are made or none is.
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
