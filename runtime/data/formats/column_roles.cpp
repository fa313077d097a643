#include "runtime/data/formats/column_roles.hpp"

#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/crosses.hpp"
#include "runtime/data/formats/table_layout.hpp"

namespace troupe {
namespace {

/// Returns the column that the value of `flag` names, whatever its letter case.
pb::Column& column_for(std::string_view flag, const std::string& name, pb::Input& input) {
  auto& columns = *input.mutable_columns();
  auto found = std::ranges::find(columns, name, &pb::Column::name);
  if (found == columns.end()) {
    found = std::ranges::find(columns, folded_name(name),
                              [](const pb::Column& column) { return folded_name(column.name()); });
  }
  if (found != columns.end()) return *found;
  throw UsageError("there is no column {} for --{}\n  pass --{} with one of {}", quote(name), flag,
                   flag, list_names(column_names(input), 20));
}

/// Replaces the patterns of `flag` with the names of the columns that they stand for.
void list_features(std::string_view flag, Patterns& patterns, pb::Input& input) {
  Patterns names;
  for (const std::string& pattern : patterns) {
    std::vector<std::string> matching =
        names_matching(Patterns(&pattern, &pattern + 1), column_names(input));
    if (matching.empty()) matching.push_back(column_for(flag, pattern, input).name());
    for (std::string& name : matching) {
      if (name == input.item() || name == input.history() || std::ranges::count(names, name) > 0)
        continue;
      names.Add(std::move(name));
    }
  }
  patterns = std::move(names);
}

void make_categorical(pb::Column& column) {
  column.set_kind(pb::Column::CATEGORICAL);
  column.clear_also_categorical();
}

void keep_only_features(pb::Input& input) {
  for (pb::Column& column : *input.mutable_columns()) {
    const std::string& name = column.name();
    const bool of_user = std::ranges::count(input.user_features(), name) > 0;
    if (of_user && is_item_feature(input, name)) {
      throw UsageError("the column {} is in both --user-features and --item-features", quote(name));
    }
    if (of_user || is_item_feature(input, name) || name == input.item() || name == input.history())
      continue;
    column.set_kind(pb::Column::IGNORED);
    column.clear_also_categorical();
  }
}

void check_crosses(pb::Input& input) {
  for (const std::string& cross : input.cross()) {
    if (std::ranges::count(input.cross(), cross) > 1)
      throw UsageError("--cross lists {} twice", quote(cross));
    for (const std::string& part : parts_of_cross(cross)) {
      if (part == input.label() || std::ranges::count(input.labels(), part) > 0)
        throw UsageError("--cross {}: a label cannot be part of a feature", cross);
      column_for("cross", part, input);
    }
  }
}

}  // namespace

bool is_item_feature(const pb::Input& input, const std::string& column) {
  return std::ranges::count(input.item_features(), column) > 0;
}

bool may_be_absent(const pb::Input& input, const pb::Column& column) {
  // A model keeps the features of its items, so only training needs them.
  return column.added_later() || is_item_feature(input, column.name());
}

bool has_settled_kind(const pb::Input& input, const std::string& column) {
  if (column == input.user() || column == input.item() || column == input.history()) return true;
  return is_for_ranking(input) && !any_matches(input.user_features(), column) &&
         !any_matches(input.item_features(), column);
}

void apply_roles(pb::Input& input) {
  if (input.has_item()) {
    pb::Column& item = column_for("item", input.item(), input);
    input.set_item(item.name());
    make_categorical(item);
  }
  if (input.has_history()) {
    pb::Column& history = column_for("history", input.history(), input);
    input.set_history(history.name());
    make_categorical(history);
  }
  if (input.has_user()) {
    pb::Column& user = column_for("user", input.user(), input);
    input.set_user(user.name());
    // A guess leaves out a column with a new value in each row, which a listed feature overrules.
    if (user.kind() != pb::Column::IGNORED || any_matches(input.user_features(), user.name()))
      make_categorical(user);
  }
  if (input.has_time()) input.set_time(column_for("time", input.time(), input).name());
  if (input.has_item() && (input.item() == input.user() || input.item() == input.history()))
    throw UsageError("--item must name another column than --user and --history do");
  check_crosses(input);
  if (!is_for_ranking(input)) return;
  list_features("user-features", *input.mutable_user_features(), input);
  list_features("item-features", *input.mutable_item_features(), input);
  keep_only_features(input);
}

}  // namespace troupe
