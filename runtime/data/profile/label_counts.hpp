#pragma once

#include "runtime/data/profile/parsed_sample.hpp"
#include "runtime/data/records/objective.hpp"

namespace troupe {

/// Counts the labels of a sample, and tells from them what a model should predict. docs/tables.md
/// has the rules.
class LabelCounts {
 public:
  /// If `names_classes` is false, a label that is not a number makes a bad row, and is not counted.
  LabelCounts(const ParsedSample& sample, bool names_classes);

  /// Counts the values of one of several labels.
  explicit LabelCounts(const std::vector<std::string>& labels);

  bool are_mostly_numbers() const;
  size_t size() const { return counts_.size(); }
  /// Whether the labels are 1 for yes and 0 or -1 for no, apart from a few that seem to be
  /// mistakes. If the job `skips_bad_rows`, more of them may be mistakes.
  bool are_yes_and_no(bool skips_bad_rows) const;
  /// Throws if the labels could be either classes or quantities, or seem to be neither.
  Objective guess_objective() const;

  /// Returns all the labels, in the order of a model's outputs.
  std::vector<std::string> classes() const;
  /// Returns the class that means no and then the one that means yes, which is `positive` unless
  /// that is empty. Throws unless there are two classes and `positive` is one of them.
  std::vector<std::string> two_classes(const std::string& positive) const;
  /// Returns the mean and the standard deviation of the labels that are numbers.
  pb::Distribution target() const;

 private:
  size_t count_of(const std::string& label) const {
    return counts_.contains(label) ? counts_.at(label) : 0;
  }
  std::string spelling_of(const std::string& label) const {
    return words_.contains(label) ? words_.at(label) : label;
  }
  bool is_second_yes(const std::string& first, const std::string& second) const;

  std::map<std::string, size_t> counts_;
  std::map<std::string, std::string> words_;
  size_t total_ = 0;
  /// Whether so many rows have several labels that it cannot be a mistake.
  bool has_lists_;
};

}  // namespace troupe
