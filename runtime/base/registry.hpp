#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/error.hpp"

namespace troupe {

/// For tables of pointers to things with a `name`, such as the formats and the optimisers.
template <class Table>
std::string names_in(const Table& table) {
  std::string names;
  for (const auto* entry : table) names.append(names.empty() ? "" : ", ").append(entry->name);
  return names;
}

template <class Table>
const auto& find_by_name(const Table& table, std::string_view name, std::string_view kind) {
  for (const auto* entry : table) {
    if (entry->name == name) return *entry;
  }
  throw UsageError("there is no {} {}\n  choose one of {}", kind, quote(name), names_in(table));
}

/// Such a table that a program may add to, before it has started any thread that reads it.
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
