#pragma once

#include <string>
#include <string_view>

#include "runtime/error.hpp"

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

}  // namespace troupe
