#include "runtime/data/formats/feature_scaler.hpp"

#include "runtime/base/parse_numbers.hpp"

namespace troupe {

FeatureScaler::FeatureScaler(const pb::Input& input, const Schema& schema)
    : divisor_(input.value_divisor()) {
  for (const FloatSlot& slot : schema.float_slots) {
    if (schema.has_numbers) numbers_.push_back(slot.scale);
  }
  for (const pb::Distribution& values : input.values()) values_.emplace(values.id(), values);
}

void FeatureScaler::scale_numbers(Record& record) const {
  record.floats.resize(numbers_.size());
  for (size_t i = 0; i < numbers_.size(); ++i) {
    float& value = record.floats[i];
    if (numbers_[i]) {
      value = numbers_[i]->standardise(number_of(record, i));
    } else if (!record.numbers.empty()) {
      value = std::isnan(record.numbers[i]) ? 0 : log_scale(static_cast<float>(record.numbers[i]));
    }
  }
}

void FeatureScaler::scale_values(Record& record) {
  ids_.clear();
  weights_.clear();
  uint32_t at = 0;
  for (uint32_t& end : record.ends) {
    for (; at < end; ++at) {
      const uint64_t id = record.ids[at];
      const float value = record.weights[at];
      const auto scale = values_.find(id);
      ids_.push_back(id);
      // A value of 0 means the same as an absent feature.
      if (scale == values_.end() || value == 0) {
        weights_.push_back(value == 1 ? 1 : squash(std::clamp(value / divisor_, -1e30F, 1e30F)));
        continue;
      }
      weights_.push_back(scale->second.standardise(value));
      ids_.push_back(id_of_range(id, scale->second.range(weights_.back())));
      weights_.push_back(1);
    }
    end = static_cast<uint32_t>(ids_.size());
  }
  record.ids.swap(ids_);
  record.weights.swap(weights_);
}

}  // namespace troupe
