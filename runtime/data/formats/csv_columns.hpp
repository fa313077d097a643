#pragma once

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// A CSV file's first line.
struct CsvHeader {
  CsvHeader(const pb::Input& input, std::string_view line);
  /// Throws if there is no such column, or two. `purpose` and `remedy` are for the message.
  size_t find(const std::string& name, std::string_view purpose, std::string_view remedy) const;

  char delimiter;
  std::vector<std::string> names;
};

/// Finds the label, and guesses each other column's kind from its name and the sample.
void describe_csv(pb::Input& input, const Sample& sample);

}  // namespace troupe
