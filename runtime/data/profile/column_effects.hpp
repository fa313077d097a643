#pragma once

#include "runtime/data/profile/parsed_sample.hpp"

namespace troupe {

/// Measures how the label of a sample depends on single columns of a table, and on the order of the
/// rows.
class ColumnEffects {
 public:
  /// `sample` must outlive this object. `regression` says whether its labels are quantities.
  ColumnEffects(const ParsedSample& sample, bool regression);

  /// Whether the numbers in a float slot behave like at most `most_codes` codes: neighbouring
  /// values differ in their labels by more than chance explains.
  bool acts_as_codes(size_t float_slot, uint64_t most_codes) const;
  /// Returns the names of the slots that each predict the label almost perfectly.
  std::vector<std::string> giveaways() const;
  /// Whether the rows are sorted by their label, or each file has only one.
  bool is_sorted_by_label() const;

 private:
  /// Returns how unlike the labels of two rows are.
  double distance(size_t a, size_t b) const;
  /// Whether rows that are neighbours in the order of `values` almost always have the same label.
  /// If the values are not `ordered`, only equal ones count as neighbours.
  template <class Value>
  bool gives_away(const std::vector<Value>& values, bool ordered) const;

  const ParsedSample& sample_;
  bool regression_;
  /// The rows that have a usable label, and each row's label as a number. Classes are numbered in
  /// the order of their first rows, so class 0 is likely to be a common one.
  std::vector<uint32_t> rows_;
  std::vector<double> labels_;
  size_t classes_ = 0;
};

}  // namespace troupe
