#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// Returns the id that stands for one range of another id's values. Saved models use these ids, so
/// this function must never change.
inline uint64_t id_of_range(uint64_t id, uint32_t range) { return mix(mix(id) + range + 1); }

/// Returns the number in a float slot of a table's record, or NaN if it is missing.
inline double number_of(const Record& record, size_t slot) {
  if (!record.numbers.empty()) return record.numbers[slot];
  // A packed record of format version 1 has only the logarithms of its numbers.
  return std::copysign(std::expm1(std::abs(double{record.floats[slot]})), record.floats[slot]);
}

/// Brings a parsed record's numbers and values onto the scales that the model has learned. Packed
/// records are stored before this step, so any model can read them. Not thread-safe.
class FeatureScaler {
 public:
  FeatureScaler(const pb::Input& input, const Schema& schema);

  void apply(Record& record) {
    if (!numbers_.empty()) scale_numbers(record);
    if (divisor_ > 0 && !record.weights.empty()) scale_values(record);
  }

 private:
  void scale_numbers(Record& record) const;
  void scale_values(Record& record);

  /// An entry for each of a table's numbers. One that has no scale is read as its logarithm.
  std::vector<std::optional<NumberScale>> numbers_;
  absl::flat_hash_map<uint64_t, NumberScale> values_;
  float divisor_;
  std::vector<uint64_t> ids_;
  std::vector<float> weights_;
};

}  // namespace troupe
