#pragma once

// This file has the rules for the columns that play a part in recommending: the user, the item, the
// history, the time, and the features of users and of items.

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// Whether the input is for a model that ranks items, which reads only the columns with a role.
inline bool is_for_ranking(const pb::Input& input) {
  return input.has_item() && input.label_kind() == pb::Input::NONE;
}

bool is_item_feature(const pb::Input& input, const std::string& column);
/// Whether a file may lack the column. Its values then count as missing.
bool may_be_absent(const pb::Input& input, const pb::Column& column);
/// Whether a role decides how the column is read, so that there is nothing to guess.
bool has_settled_kind(const pb::Input& input, const std::string& column);

/// Gives the columns the kinds that their roles call for, and spells the roles as the columns are
/// spelled. Throws a UsageError if a role names no column. Applying it again changes nothing.
void apply_roles(pb::Input& input);

}  // namespace troupe
