#pragma once

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// The delimiter and the column names, as read from a CSV file's first line.
struct CsvHeader {
  CsvHeader(const pb::Input& input, std::string_view line);
  /// Returns the index of the column called `name`. Throws if there is no such column, or more than
  /// one. `purpose` and `remedy` go into the message for a missing column.
  size_t find(const std::string& name, std::string_view purpose, std::string_view remedy) const;

  char delimiter;
  std::vector<std::string> names;
};

/// Finds the label column, and guesses the kind of every other column from its name and the sample.
void describe_csv(pb::Input& input, const std::function<const RowSample&()>& sample);

}  // namespace troupe
