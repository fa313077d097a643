#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace troupe {

/// Says where each value of a vector lies after the vector has grown.
struct Places {
  /// The new position of each of the old values.
  std::vector<size_t> of_old;
  /// The length of the grown vector.
  size_t width = 0;

  bool has_grown() const { return of_old.size() != width; }
  bool operator==(const Places&) const = default;
};

/// Says where a table's weights lie in the table of the same name of a model that has grown. A
/// sparse table keeps its keys, and so has no `rows`.
struct TableGrowth {
  Places rows;
  Places columns;
  bool operator==(const TableGrowth&) const = default;
};

/// The growth of each of a saved model's tables, by name. It is empty if the model has not grown.
using Growth = std::map<std::string, TableGrowth>;

}  // namespace troupe
