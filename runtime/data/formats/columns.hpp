#pragma once

// What the formats that name their own columns or slots share.

#include "runtime/data/formats/format.hpp"

namespace troupe {

using Patterns = google::protobuf::RepeatedPtrField<std::string>;

bool any_matches(const Patterns& patterns, const std::string& name);

/// Applies --categorical, --numeric and --ignore to the input's columns, and clears them. A name
/// that is no column becomes one if `may_add`, and is otherwise refused.
void apply_column_flags(pb::Input& input, bool may_add);
void log_columns(const pb::Input& input);
std::vector<std::string> column_names(const pb::Input& input);

/// Throws if `line` is plainly of another format.
void refuse_other_format(const Window& sample, std::string_view line, std::string_view format);

/// Gathers a record's ids, which come in any order, by slot.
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
