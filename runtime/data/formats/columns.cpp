#include "runtime/data/formats/columns.hpp"

#include <spdlog/spdlog.h>

#include <map>
#include "runtime/base/error.hpp"
#include "runtime/data/formats/column_roles.hpp"
#include "runtime/data/formats/times.hpp"

namespace troupe {

namespace {

bool column_matches(const std::string& pattern, const std::string& name) {
  return slot_matches(pattern, name) || (name.starts_with(pattern) && name[pattern.size()] == '.');
}

/// Finds the columns that a pattern stands for, without looking at them all if it is a plain name.
class ColumnMatcher {
 public:
  explicit ColumnMatcher(std::vector<std::string> names) : names_(std::move(names)) {
    for (size_t i = 0; i < names_.size(); ++i) places_.emplace(names_[i], i);
  }

  std::vector<size_t> find(const std::string& pattern) const {
    std::vector<size_t> found;
    if (pattern.find_first_of("*?[") == std::string::npos) {
      for (auto [same, end] = places_.equal_range(pattern); same != end; ++same)
        found.push_back(same->second);
      if (!found.empty()) return found;
    }
    for (size_t i = 0; i < names_.size(); ++i) {
      if (column_matches(pattern, names_[i])) found.push_back(i);
    }
    return found;
  }

 private:
  std::vector<std::string> names_;
  std::multimap<std::string_view, size_t> places_;
};

}  // namespace

bool any_matches(const Patterns& patterns, const std::string& name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return slot_matches(pattern, name); });
}

std::vector<std::string> names_matching(const Patterns& patterns,
                                        const std::vector<std::string>& names) {
  const ColumnMatcher matcher(patterns.empty() ? std::vector<std::string>() : names);
  std::vector<std::string> matching;
  for (const std::string& pattern : patterns) {
    for (const size_t place : matcher.find(pattern)) matching.push_back(names[place]);
  }
  return matching;
}

std::vector<std::string> column_names(const pb::Input& input) {
  std::vector<std::string> names;
  for (const pb::Column& column : input.columns()) names.push_back(column.name());
  return names;
}

void apply_column_flags(pb::Input& input, bool may_add) {
  const auto apply = [&](const Patterns& patterns, pb::Column::Kind kind, std::string_view flag) {
    if (patterns.empty()) return;
    const ColumnMatcher matcher(column_names(input));
    absl::flat_hash_set<std::string> seen;
    for (const std::string& pattern : patterns) {
      if (!seen.insert(pattern).second) continue;
      bool found = pattern == input.label() || pattern == input.weight();
      for (const size_t place : matcher.find(pattern)) {
        pb::Column& column = *input.mutable_columns(static_cast<int>(place));
        column.set_kind(kind);
        column.clear_also_categorical();
        found = true;
      }
      if (found) continue;
      if (!may_add || pattern.find_first_of("*?[") != std::string::npos) {
        throw UsageError("--{}: there is no column {}\n  there are {}", flag, quote(pattern),
                         list_names(column_names(input)));
      }
      pb::Column& added = *input.add_columns();
      added.set_name(pattern);
      added.set_kind(kind);
    }
  };
  apply(input.categorical(), pb::Column::CATEGORICAL, "categorical");
  apply(input.numeric(), pb::Column::NUMERIC, "numeric");
  apply(input.dates(), pb::Column::TIME, "dates");
  apply(input.text(), pb::Column::TEXT, "text");
  apply(input.ignore(), pb::Column::IGNORED, "ignore");
  input.clear_categorical();
  input.clear_numeric();
  input.clear_dates();
  input.clear_text();
  input.clear_ignore();
}

std::string syntax_of(const pb::Input& input) {
  return find_format(input.format()).is_table ? "csv" : input.format();
}

std::vector<std::string> float_slots_of(const pb::Column& column) {
  if (column.kind() == pb::Column::NUMERIC) return {column.name()};
  std::vector<std::string> names;
  if (column.kind() != pb::Column::TIME) return names;
  for (const std::string_view part : kTimeParts) names.push_back(column.name() + std::string(part));
  return names;
}

std::string describe_kind(const pb::Column& column) {
  constexpr std::array kWords{"categories", "numbers", "nothing", "times", "words"};
  return std::string(kWords.at(column.kind())) +
         (column.also_categorical() ? " and categories" : "");
}

void log_columns(const pb::Input& input) {
  constexpr size_t kMaxNamed = 100;
  const std::array<std::array<std::string, 3>, 4> roles{
      {{"the user", "--user", input.user()},
       {"the item", "--item", input.item()},
       {"the history", "--history", input.history()},
       {"the order of events", "--time", input.time()}}};
  // A model that ranks items reads only the columns that a flag names.
  const bool ranks_items = is_for_ranking(input);
  std::string table;
  const auto add = [&](std::string_view kind, std::string_view flag, std::string_view names) {
    table += fmt::format("\n  {:<24}{:<{}}{}", kind, flag, ranks_items ? 17 : 15, names);
  };
  add("read as", "to overrule", "columns");
  std::map<std::pair<pb::Column::Kind, bool>, std::vector<const pb::Column*>> groups;
  for (const pb::Column& column : input.columns()) {
    const auto role =
        std::ranges::find(roles, column.name(), [](const auto& one) { return one[2]; });
    const bool has_role = role != roles.end() && !column.name().empty();
    if (has_role) add((*role)[0], (*role)[1], quote(column.name()));
    const bool is_only_role = column.kind() == pb::Column::IGNORED ||
                              column.name() == input.item() || column.name() == input.history();
    if (!has_role || !is_only_role)
      groups[{column.kind(), column.also_categorical()}].push_back(&column);
  }
  for (const auto& [kind, columns] : groups) {
    std::vector<std::string> names;
    for (const pb::Column* column : columns) names.push_back(column->name());
    const bool has_categories = kind.first == pb::Column::CATEGORICAL || kind.second;
    add(describe_kind(*columns[0]),
        ranks_items && kind.first == pb::Column::IGNORED ? "--item-features"
        : !has_categories                                ? "--categorical"
        : kind.first == pb::Column::TIME                 ? "--dates"
                                                         : "--numeric",
        list_names(names, kMaxNamed));
  }
  spdlog::info("these are the kinds of the columns, and --ignore leaves one out:{}", table);
}

NameHasher::NameHasher(const pb::Input& input) {
  if (!find_format(input.format()).has_categories) return;
  for (const pb::Column& column : input.columns()) seeds_.insert(stable_hash(column.name()));
  for (const std::string& cross : input.cross()) seeds_.insert(stable_hash(cross));
}

uint64_t NameHasher::operator()(std::string_view name) const {
  for (size_t sign = 0; !seeds_.empty() && (sign = name.find('=', sign + 1)) < name.size();) {
    const uint64_t seed = stable_hash(name.substr(0, sign));
    if (seeds_.contains(seed)) return stable_hash(name.substr(sign + 1), seed);
  }
  return stable_hash(name);
}

void SlotLists::fill(Record& record, bool weighted) const {
  for (const auto& list : lists_) {
    for (const auto& [id, weight] : list) {
      record.ids.push_back(id);
      if (weighted) record.weights.push_back(weight);
    }
    record.end_slot();
  }
}

}  // namespace troupe
