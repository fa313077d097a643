#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtime/data/events/event_reader.hpp"
#include "runtime/data/formats/feature_scaler.hpp"

namespace troupe {

/// Lists the items of the training events, with their names, counts and features. Not thread-safe.
class ItemCounter {
 public:
  static constexpr size_t kMaxItems = size_t{1} << 24;

  /// `inherited` has the items of the model that the job starts from.
  ItemCounter(const pb::Input& input, const pb::Items& inherited);

  /// Counts the event's item. Throws if there are too many different items.
  void add(const Event& event);
  /// Lists an item that occurs in a history, unless it is known. It gets the count 1.
  void add_from_history(uint64_t id, std::string_view name);
  pb::Items items() const;

 private:
  struct Item {
    std::string name;
    uint64_t count = 0;
    /// The time of the event that the features are from.
    double time = -HUGE_VAL;
    /// The ends are counted from the start of `ids`.
    std::vector<uint64_t> ids = {};
    std::vector<uint32_t> ends = {};
    std::vector<float> floats = {};
  };

  Item& item_for(uint64_t id, std::string_view name);
  void take_features(const Event& event, Item& item);

  Schema schema_;
  FeatureScaler scaler_;
  std::vector<size_t> id_slots_;
  std::vector<size_t> float_columns_;
  absl::flat_hash_map<uint64_t, Item> items_;
  Record scaled_;
};

}  // namespace troupe
