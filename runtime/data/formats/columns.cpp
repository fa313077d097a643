#include "runtime/data/formats/columns.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"

namespace troupe {

bool any_matches(const Patterns& patterns, const std::string& name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return slot_matches(pattern, name); });
}

std::vector<std::string> column_names(const pb::Input& input) {
  std::vector<std::string> names;
  for (const pb::Column& column : input.columns()) names.push_back(column.name());
  return names;
}

void apply_column_flags(pb::Input& input, bool may_add) {
  const auto apply = [&](const Patterns& patterns, pb::Column::Kind kind, std::string_view flag) {
    for (const std::string& pattern : patterns) {
      bool found = pattern == input.label() || pattern == input.weight();
      for (pb::Column& column : *input.mutable_columns()) {
        if (!slot_matches(pattern, column.name())) continue;
        column.set_kind(kind);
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
  apply(input.ignore(), pb::Column::IGNORED, "ignore");
  input.clear_categorical();
  input.clear_numeric();
  input.clear_ignore();
}

void log_columns(const pb::Input& input) {
  constexpr size_t kMaxNamed = 100;
  for (const auto& [kind, word] : {std::pair{pb::Column::CATEGORICAL, "categorical"},
                                   {pb::Column::NUMERIC, "numeric"},
                                   {pb::Column::IGNORED, "ignore"}}) {
    std::vector<std::string> names;
    for (const pb::Column& column : input.columns()) {
      if (column.kind() == kind) names.push_back(column.name());
    }
    if (!names.empty()) spdlog::info("taken as --{}: {}", word, list_names(names, kMaxNamed));
  }
}

void refuse_other_format(const Window& sample, std::string_view line, std::string_view format) {
  const Format* guess = guess_format(line);
  if (guess == nullptr || guess->name == format || find_format(format).resembles(line)) return;
  throw Error("{}: the file looks like {}, not {}", sample.path, guess->name, format);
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
