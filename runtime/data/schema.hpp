#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace troupe {

struct FloatSlot {
  std::string name;
  /// 0 until a scan has found it.
  size_t width;
  bool operator==(const FloatSlot&) const = default;
};

/// What a batch holds for each record, in order.
struct Schema {
  std::vector<std::string> id_slots;
  std::vector<FloatSlot> float_slots;
  /// A classifier's labels. Empty where the label is just yes or no.
  std::vector<std::string> classes;

  size_t floats_per_record() const;
  bool operator==(const Schema&) const = default;
};

/// Whether `pattern` is the slot's name, or matches it as a shell pattern would.
bool slot_matches(const std::string& pattern, const std::string& slot);

/// Names for a message, with a long list cut short.
std::string list_names(const std::vector<std::string>& names, size_t shown = 6);

}  // namespace troupe
