#pragma once

// This file has the code shared by formats whose files name their own columns or slots.

#include "runtime/data/formats/format.hpp"

namespace troupe {

using Patterns = google::protobuf::RepeatedPtrField<std::string>;

bool any_matches(const Patterns& patterns, const std::string& name);

/// Applies --categorical, --numeric and --ignore to the input's columns, and then clears those
/// options. A name that matches no column is added as a new column if `may_add` is true, and
/// otherwise throws a UsageError.
void apply_column_flags(pb::Input& input, bool may_add);
void log_columns(const pb::Input& input);
std::vector<std::string> column_names(const pb::Input& input);

/// Throws if `line` does not look like `format`, but does look like another format.
void refuse_other_format(const Window& sample, std::string_view line, std::string_view format);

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
