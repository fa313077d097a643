#include "runtime/data/profile/column_effects.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "runtime/base/parse_numbers.hpp"

namespace troupe {
namespace {

struct LabelSums {
  double count = 0;
  double sum = 0;
  double squares = 0;
};

/// Returns the squared difference of two groups' mean labels, divided by what it would be on
/// average if their rows were dealt out to them at random. Returns nothing if all labels are equal.
std::optional<double> contrast_of(const LabelSums& a, const LabelSums& b) {
  const double count = a.count + b.count;
  const double variance =
      (a.squares + b.squares - std::pow(a.sum + b.sum, 2) / count) / (count - 1);
  if (variance <= 1e-12 * (a.squares + b.squares) / count) return std::nullopt;
  return std::pow(a.sum / a.count - b.sum / b.count, 2) / (variance * (1 / a.count + 1 / b.count));
}

}  // namespace

ColumnEffects::ColumnEffects(const ParsedSample& sample, bool regression)
    : sample_(sample), regression_(regression) {
  absl::flat_hash_map<std::string, double> classes;
  for (const std::string& label : sample.labels) {
    const double number =
        label.empty() ? NAN
        : regression
            ? parse_number<double>(label).value_or(NAN)
            : classes.try_emplace(label, static_cast<double>(classes.size())).first->second;
    if (!std::isnan(number)) rows_.push_back(static_cast<uint32_t>(labels_.size()));
    labels_.push_back(number);
  }
  classes_ = classes.size();
}

bool ColumnEffects::acts_as_codes(size_t float_slot, uint64_t most_codes) const {
  const std::vector<double>& numbers = sample_.numbers[float_slot];
  std::map<double, LabelSums> groups;
  for (const uint32_t row : rows_) {
    if (std::isnan(numbers[row])) continue;
    const double label = regression_ ? labels_[row] - labels_[rows_[0]] : labels_[row] == 0 ? 1 : 0;
    LabelSums& group = groups[numbers[row]];
    group = {group.count + 1, group.sum + label, group.squares + label * label};
  }
  double pairs = 0;
  double excess = 0;
  for (auto group = groups.begin(); group != groups.end() && std::next(group) != groups.end();
       ++group) {
    const auto contrast = contrast_of(group->second, std::next(group)->second);
    if (!contrast || group->second.count + std::next(group)->second.count < 3) continue;
    ++pairs;
    // One large step, such as that from 0 to 1 in a count, must not decide the matter alone.
    excess += std::min(*contrast, 8.0) - 1;
  }
  // By chance, each pair's contrast is 1 on average, with a variance of about 2.
  return groups.size() <= most_codes && excess > 4 * std::sqrt(2 * pairs);
}

double ColumnEffects::distance(size_t a, size_t b) const {
  return regression_ ? std::pow(labels_[a] - labels_[b], 2) : labels_[a] != labels_[b] ? 1 : 0;
}

template <class Value>
bool ColumnEffects::gives_away(const std::vector<Value>& values, bool ordered) const {
  constexpr ptrdiff_t kRowsCompared = 4096;
  constexpr double kEnoughUnlikePairs = 20;
  std::vector<uint32_t> rows(rows_.begin(),
                             rows_.begin() + std::min(std::ssize(rows_), kRowsCompared));
  std::erase_if(rows, [&](uint32_t row) { return row >= values.size(); });
  // The rows are in random order, so these neighbours show how unlike any two rows are.
  double by_chance = 0;
  for (size_t i = 1; i < rows.size(); ++i) by_chance += distance(rows[i - 1], rows[i]);
  if ((regression_ ? static_cast<double>(rows.size()) / 2 : by_chance) < kEnoughUnlikePairs)
    return false;

  const auto key = [&](uint32_t row) {
    return std::isnan(values[row]) ? std::numeric_limits<Value>::max() : values[row];
  };
  std::ranges::stable_sort(rows, {}, key);
  size_t pairs = 0;
  double unlike = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    if (!ordered && values[rows[i - 1]] != values[rows[i]]) continue;
    ++pairs;
    unlike += distance(rows[i - 1], rows[i]);
  }
  // Even a perfect number has one unlike pair wherever one class ends and the next begins.
  if (ordered && !regression_) unlike -= static_cast<double>(classes_ - 1);
  return 2 * pairs >= rows.size() && unlike < (regression_ ? 0.002 : 0.02) * by_chance;
}

bool ColumnEffects::is_sorted_by_label() const { return gives_away(sample_.places, true); }

std::vector<std::string> ColumnEffects::giveaways() const {
  std::vector<std::string> names;
  for (size_t slot = 0; slot < sample_.numbers.size(); ++slot) {
    if (gives_away(sample_.numbers[slot], true))
      names.push_back(sample_.schema.float_slots[slot].name);
  }
  for (size_t slot = 0; slot < sample_.categories.size(); ++slot) {
    const std::string& name = sample_.schema.id_slots[slot];
    if (std::ranges::count(names, name) == 0 && gives_away(sample_.categories[slot], false))
      names.push_back(name);
  }
  return names;
}

}  // namespace troupe
