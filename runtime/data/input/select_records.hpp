#pragma once

#include <span>

#include "messages/wire.pb.h"
#include "runtime/data/records/schema.hpp"

namespace troupe {

/// Some slots, whose values `select_records` takes from other records than the rest.
struct SwappedSlots {
  /// A mark for each id slot, and for each position among a record's floats.
  std::vector<bool> id_slots;
  std::vector<bool> floats;
  /// For each record of the whole batch, the record that gives it those values.
  std::vector<uint32_t> donors;
};

/// Returns a batch that has the given records of `all`, in that order. A record with several labels
/// keeps only its first.
pb::Batch select_records(const pb::Batch& all, const Schema& schema,
                         std::span<const uint32_t> records, const SwappedSlots* swapped = nullptr);

}  // namespace troupe
