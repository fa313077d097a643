#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <string_view>

namespace troupe {

/// Calls `visit(name)` for each name in `names`, where every name ends with a newline, as in a
/// pb::Dictionary.
template <class Visit>
void for_each_name(std::string_view names, Visit visit) {
  for (size_t end = 0; (end = names.find('\n')) < names.size(); names.remove_prefix(end + 1)) {
    visit(names.substr(0, end));
  }
}

/// Collects the distinct words, entities and categories that ids were hashed from. It ignores names
/// beyond its limits, and exports show the ids of those names as numbers. Not thread-safe.
class Names {
 public:
  static constexpr size_t kMaxNames = size_t{1} << 24;
  static constexpr size_t kMaxBytes = size_t{192} << 20;
  static constexpr size_t kMaxNameBytes = 4096;

  explicit Names(size_t max_bytes = kMaxBytes) : max_bytes_(std::min(max_bytes, kMaxBytes)) {}

  /// Whether `add` would keep a name for `id`. It saves composing names that are not needed.
  bool wants(uint64_t id) const { return text_.size() < max_bytes_ && !ids_.contains(id); }
  /// Adds `name` unless it is already known. `id` must be the name's hash.
  void add(uint64_t id, std::string_view name) {
    if (!ids_.contains(id)) add_new(id, name);
  }
  /// Adds all the names in `text`, which has the form that `text()` returns.
  void add_all(std::string_view text);
  /// The names in the order in which they were added, each followed by a newline.
  const std::string& text() const { return text_; }

 private:
  void add_new(uint64_t id, std::string_view name);

  size_t max_bytes_;
  absl::flat_hash_set<uint64_t> ids_;
  std::string text_;
};

}  // namespace troupe
