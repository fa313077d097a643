#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <vector>

#include "messages/job.pb.h"
#include "messages/wire.pb.h"
#include "runtime/data/records/schema.hpp"

namespace troupe {

/// The items that a model can recommend. They are numbered from the most to the least often
/// trained. It never changes, so threads can share one.
class ItemCatalogue {
 public:
  ItemCatalogue() = default;
  explicit ItemCatalogue(const pb::Items& items);

  uint32_t size() const { return static_cast<uint32_t>(ids_.size()); }
  uint64_t id(uint32_t number) const { return ids_[number]; }
  uint64_t count(uint32_t number) const { return counts_[number]; }
  /// Returns the sum of all the items' counts.
  uint64_t total() const { return total_; }
  /// Returns the item's number, or nullopt if it is not in the catalogue.
  std::optional<uint32_t> find(uint64_t id) const {
    const auto found = numbers_.find(id);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }
  /// Returns how many items have at least this item's count. They are the first ones.
  uint32_t as_popular_as(uint32_t number) const;

  /// Adds the item to `batch` as one record, in which only the item's slot and the item's features
  /// are filled.
  void append(uint32_t number, const Schema& schema, pb::Batch& batch) const;

  /// Whether a model knows nothing of a user: no item of the history is in the catalogue, and the
  /// schema has no features of users. Such a user's items are ranked by popularity.
  bool is_cold(std::span<const uint64_t> history, const Schema& schema) const;

 private:
  std::vector<uint64_t> ids_;
  std::vector<uint64_t> counts_;
  uint64_t total_ = 0;
  absl::flat_hash_map<uint64_t, uint32_t> numbers_;
  std::vector<uint64_t> feature_ids_;
  std::vector<uint32_t> feature_ends_;
  std::vector<float> feature_floats_;
};

}  // namespace troupe
