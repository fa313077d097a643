#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// One spelling for a numeric label, so that "+1", "1" and "1.0" are one class. Throws if it is
/// not a number.
std::string canonical_label(std::string_view label);

/// Sorts labels into the order of a model's outputs: by value if they are numbers.
void sort_classes(std::vector<std::string>& classes);

/// Turns labels as written into class numbers.
class LabelCoder {
 public:
  /// With no classes, 1 is yes and 0 or -1 is no.
  explicit LabelCoder(std::vector<std::string> classes);

  /// Throws if the label is missing or is none of the classes.
  uint32_t encode(std::string_view label) const;

 private:
  std::vector<std::string> classes_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
};

}  // namespace troupe
