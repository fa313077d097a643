#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

inline constexpr std::string_view kLabelPrefix = "__label__";
/// What a parser puts between several labels of one record. It is a control byte, so no word has
/// it. Labels that start with kLabelPrefix have a space between them instead.
inline constexpr char kLabelSeparator = '\x1f';

/// With --labels, a record's label has the value of each column, followed by this control byte. A
/// missing value is empty.
inline constexpr char kLabelEnd = '\x1e';

/// Removes the first column's value from such a label, and returns it.
inline std::string_view take_label(std::string_view& labels) {
  const std::string_view first = labels.substr(0, labels.find(kLabelEnd));
  labels.remove_prefix(std::min(first.size() + 1, labels.size()));
  return first;
}

/// Calls `visit(label)` for each of a record's labels.
template <class Visit>
void for_each_label(std::string_view labels, Visit visit) {
  const char separator =
      labels.starts_with(kLabelPrefix) && labels.find(' ') < labels.size() ? ' ' : kLabelSeparator;
  for (size_t end = 0; labels.size() > 2 && (end = labels.find(separator)) < labels.size();) {
    visit(labels.substr(0, end));
    labels.remove_prefix(end + 1);
  }
  visit(labels);
}

/// Returns the standard spelling of a numeric label, so that "+1", "1" and "1.0" are one class.
/// Throws if the label is not a number.
std::string canonical_label(std::string_view label);

/// Sorts labels into the order of a model's outputs. Numbers are sorted by value, and names as
/// text.
void sort_classes(std::vector<std::string>& classes);

/// Returns "1" for the words true and yes, and "0" for false and no, in any letter case.
std::optional<std::string_view> digit_for_word(std::string_view label);

inline constexpr size_t kMaxClasses = 65536;
/// The class number of a test record whose label the model does not know.
inline constexpr uint32_t kUnseenLabel = UINT32_MAX;

/// Turns labels as written into class numbers.
class LabelCoder {
 public:
  /// If `classes` is empty, labels are binary: 1 means yes, and 0 or -1 means no.
  explicit LabelCoder(std::vector<std::string> classes);

  /// Returns the label's class number. Throws if the label is missing or is not one of the classes.
  uint32_t encode(std::string_view label) const;
  /// Returns the label's class number, or kUnseenLabel if it is not one of the classes.
  uint32_t find(std::string_view label) const;

 private:
  std::vector<std::string> classes_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
};

}  // namespace troupe
