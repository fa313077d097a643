#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "messages/wire.pb.h"
#include "runtime/data/records/schema.hpp"

namespace troupe {

/// Statistics of the labels, ids and floats in a series of batches. Its memory grows with the
/// number of distinct ids.
struct BatchStats {
  struct IdSlot {
    uint64_t ids = 0;
    uint64_t longest = 0;
    uint64_t empty_records = 0;
  };
  struct FloatRange {
    float lowest;
    float highest;
  };

  explicit BatchStats(Schema of);
  void add(const pb::Batch& batch);

  Schema schema;
  uint64_t records = 0;
  /// How often each label occurs, by class number.
  std::vector<uint64_t> labels;
  std::vector<IdSlot> id_slots;
  std::vector<FloatRange> float_slots;
  absl::flat_hash_set<uint64_t> distinct_ids;
};

}  // namespace troupe
