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

/// The id slots that a layer's input stands for.
std::vector<size_t> id_slots_named(const Schema& schema, const std::string& input);
/// Where the float slots that it stands for lie in a record's floats.
std::vector<size_t> columns_named(const Schema& schema, const std::string& input);

/// Names for a message, with a long list cut short.
std::string list_names(const std::vector<std::string>& names, size_t shown = 6);

}  // namespace troupe
