#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/error.hpp"

namespace troupe {

/// Joins the names of a table's entries with commas. The table holds pointers to things that have a
/// `name`, such as the formats or the optimisers.
template <class Table>
std::string names_in(const Table& table) {
  std::string names;
  for (const auto* entry : table) names.append(names.empty() ? "" : ", ").append(entry->name);
  return names;
}

/// Returns the table's entry called `name`. If there is none, throws a UsageError that lists the
/// choices. `kind` is the word for an entry in that message, such as "format".
template <class Table>
const auto& find_by_name(const Table& table, std::string_view name, std::string_view kind) {
  for (const auto* entry : table) {
    if (entry->name == name) return *entry;
  }
  throw UsageError("there is no {} {}\n  choose one of {}", kind, quote(name), names_in(table));
}

/// A table of named entries, for `find_by_name`, to which a program may add its own. It must add
/// them before it starts any thread that reads the table.
template <class Entry>
class OpenTable {
 public:
  OpenTable(std::initializer_list<const Entry*> built_in) : entries_(built_in) {}

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  void add(Entry entry, std::string_view kind) {
    if (entry.name.empty()) throw UsageError("a {} needs a name", kind);
    for (const Entry* other : entries_) {
      if (other->name == entry.name)
        throw UsageError("there is a {} {} already", kind, quote(entry.name));
    }
    entries_.push_back(&added_.emplace_back(std::move(entry)));
  }

 private:
  std::vector<const Entry*> entries_;
  std::deque<Entry> added_;
};

}  // namespace troupe
