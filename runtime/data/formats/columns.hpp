#pragma once

// This file has the code shared by formats whose files name their own columns or slots.

#include "runtime/data/formats/format.hpp"

namespace troupe {

using Patterns = google::protobuf::RepeatedPtrField<std::string>;

bool any_matches(const Patterns& patterns, const std::string& name);
/// Returns the columns among `names` that the patterns of a flag stand for. If no column is called
/// `user`, that name stands for the fields of an object, such as `user.age`.
std::vector<std::string> names_matching(const Patterns& patterns,
                                        const std::vector<std::string>& names);

/// Applies --categorical, --numeric, --dates, --text and --ignore to the input's columns, and then
/// clears those options. A name that matches no column is added as a new column if `may_add` is
/// true, and otherwise throws a UsageError.
void apply_column_flags(pb::Input& input, bool may_add);
std::vector<std::string> column_names(const pb::Input& input);
/// Returns the name of the input's format, or "csv" for any table. Two inputs can feed one model
/// only if this is the same for both.
std::string syntax_of(const pb::Input& input);
/// Returns the names of the float slots that a CSV's column gives.
std::vector<std::string> float_slots_of(const pb::Column& column);
/// Returns how a column is read, in words such as "numbers and categories".
std::string describe_kind(const pb::Column& column);
/// Logs how the columns are read as a table, with the flag that overrules each decision.
void log_columns(const pb::Input& input);

/// Finds the id that a name in a model's dictionary stands for. A CSV's category is named
/// COLUMN=VALUE, and its id is the hash of the value, seeded with the hash of the column.
class NameHasher {
 public:
  explicit NameHasher(const pb::Input& input);
  uint64_t operator()(std::string_view name) const;

 private:
  absl::flat_hash_set<uint64_t> seeds_;
};

/// Groups a record's ids by slot, for formats in which they can come in any order.
class SlotLists {
 public:
  void resize(size_t slots) { lists_.resize(slots); }
  void clear() {
    for (auto& list : lists_) list.clear();
  }
  void add(size_t slot, uint64_t id, float weight = 1) { lists_[slot].emplace_back(id, weight); }
  void fill(Record& record, bool weighted) const;

 private:
  std::vector<std::vector<std::pair<uint64_t, float>>> lists_;
};

}  // namespace troupe
