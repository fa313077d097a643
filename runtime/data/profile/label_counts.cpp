#include "runtime/data/profile/label_counts.hpp"

#include <absl/strings/ascii.h>

#include <limits>
#include <set>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

/// Whole numbers with no more values than this may well be classes.
constexpr size_t kFewClasses = 20;

bool says_yes(const std::string& label) {
  static const std::set<std::string> kWords{"y", "t", "yes", "true", "pos", "positive", "on"};
  return kWords.contains(absl::AsciiStrToLower(label));
}

}  // namespace

LabelCounts::LabelCounts(const ParsedSample& sample, bool names_classes)
    : words_(sample.label_words),
      has_lists_(100 * sample.rows_with_several_labels > sample.labels.size()) {
  for (const std::string& label : sample.labels) ++counts_[label];
  for (const std::string& label : sample.more_labels) ++counts_[label];
  std::erase_if(counts_, [&](const auto& entry) {
    return entry.first.empty() || (!names_classes && !parse_number<double>(entry.first));
  });
  for (const auto& [label, count] : counts_) total_ += count;
}

LabelCounts::LabelCounts(const std::vector<std::string>& labels) : has_lists_(false) {
  for (const std::string& label : labels) {
    if (label.empty()) continue;
    ++counts_[label];
    ++total_;
  }
}

bool LabelCounts::are_mostly_numbers() const {
  size_t numbers = 0;
  for (const auto& [label, count] : counts_) numbers += parse_number<double>(label) ? count : 0;
  return 10 * numbers >= 9 * total_;
}

bool LabelCounts::are_yes_and_no(bool skips_bad_rows) const {
  if (has_lists_) return false;
  const size_t yes = count_of("1");
  const size_t no = count_of("0") + count_of("-1");
  const size_t others = total_ - yes - no;
  if (others == 0) return yes > 0 || size() < 2;
  if (skips_bad_rows) return (yes > 0 && no > 0 && 2 * others <= total_) || 10 * others <= total_;
  if (size() == 2) return false;
  const size_t other_labels =
      size() - counts_.count("1") - counts_.count("0") - counts_.count("-1");
  return 100 * others <= total_ || (others == other_labels && 2 * others < total_);
}

Objective LabelCounts::guess_objective() const {
  if (has_lists_) return Objective::kMulticlass;
  if (size() == 2) return Objective::kBinary;
  size_t numbers = 0;
  bool has_fractions = false;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (const auto& [label, count] : counts_) {
    const auto value = parse_number<double>(label);
    if (!value) continue;
    numbers += count;
    has_fractions |= *value != std::floor(*value);
    lowest = std::min(lowest, *value);
    highest = std::max(highest, *value);
  }
  const bool rarely_repeat = 2 * size() > total_;
  if (10 * numbers < 9 * total_) {
    if (!rarely_repeat || size() <= kFewClasses) return Objective::kMulticlass;
    throw Error(
        "nearly every row has a label of its own, such as {}\n  check --label; if the labels are "
        "quantities, write them as plain numbers, and if they are classes, pass --objective "
        "multiclass",
        list_names(classes(), 3));
  }
  const bool has_gaps = highest - lowest + 1 > 1.1 * static_cast<double>(size());
  const bool may_number_classes = (lowest == 0 || lowest == 1) && !has_gaps && !rarely_repeat;
  if (has_fractions ||
      (size() > kFewClasses ? !may_number_classes : rarely_repeat && has_gaps && size() > 2))
    return Objective::kRegression;
  if (size() == 1)
    throw Error(
        "every label in the training data is {}, so there is nothing to learn\n  check --label",
        quote(counts_.begin()->first));
  throw Error(
      "the labels are {} whole numbers from {} to {}, which could be quantities or classes\n  pass "
      "--objective regression to predict the number, or --objective multiclass to choose a class",
      size(), lowest, highest);
}

std::vector<std::string> LabelCounts::classes() const {
  std::vector<std::string> classes;
  for (const auto& [label, count] : counts_) classes.push_back(spelling_of(label));
  sort_classes(classes);
  return classes;
}

bool LabelCounts::is_second_yes(const std::string& first, const std::string& second) const {
  if (parse_number<double>(first) && parse_number<double>(second)) return true;
  if (says_yes(first) != says_yes(second)) return says_yes(second);
  // What people predict, such as spam or churn, is usually the rarer class.
  return 5 * count_of(first) >= 2 * total_ || count_of(first) == 0;
}

std::vector<std::string> LabelCounts::two_classes(const std::string& positive) const {
  std::vector<std::string> two = classes();
  if (two.size() != 2) {
    throw Error("a binary model tells two classes apart, but the labels are {}\n  {}",
                list_names(two),
                two.size() < 2 ? "check --label, and mix the rows if they are sorted by label"
                               : "leave out --objective and --positive-label, or relabel the rows");
  }
  const uint32_t yes = positive.empty()
                           ? (is_second_yes(two[0], two[1]) ? 1 : 0)
                           : LabelCoder(two).find(digit_for_word(positive).value_or(positive));
  if (yes == kUnseenLabel) {
    throw UsageError("--positive-label: no label is {}\n  the labels are {}", quote(positive),
                     list_names(two));
  }
  if (yes == 0) std::swap(two[0], two[1]);
  return two;
}

pb::Distribution LabelCounts::target() const {
  double rows = 0;
  double mean = 0;
  double squares = 0;
  for (const auto& [label, count] : counts_) {
    const auto value = parse_number<double>(label);
    if (!value) continue;
    const auto weight = static_cast<double>(count);
    const double distance = *value - mean;
    mean += distance * weight / (rows += weight);
    squares += weight * distance * (*value - mean);
  }
  pb::Distribution target;
  target.set_centre(mean);
  if (const double spread = std::sqrt(squares / rows); std::isnormal(spread))
    target.set_spread(spread);
  return target;
}

}  // namespace troupe
