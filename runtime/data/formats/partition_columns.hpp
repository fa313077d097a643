#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// A column that Spark or Hive keeps in the name of a folder, such as day=3.
struct PartitionColumn {
  std::string name;
  /// The value is empty if it is missing.
  std::string value;

  bool operator==(const PartitionColumn&) const = default;
};

/// Returns the columns of the NAME=VALUE folders that directly enclose the file, outermost first.
std::vector<PartitionColumn> partition_columns_of(std::string_view path);

}  // namespace troupe
