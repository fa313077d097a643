#pragma once

#include "runtime/data/formats/category_reader.hpp"
#include "runtime/data/formats/table_layout.hpp"

namespace troupe {

/// Makes the id slots for the crosses of a table's columns. A cross is read as one more column,
/// whose category is those of its parts with colons between. Its parts may be of any kind, even
/// ignored. Not thread-safe.
class ColumnCrosses {
 public:
  explicit ColumnCrosses(const pb::Input& input);

  /// Finds the parts in the current file. Throws with the `remedy` if it lacks one.
  void find_columns(const ColumnIndex& columns, std::string_view remedy);
  /// Appends a slot for each cross to `record`. It adds the categories' names to `names`, unless
  /// that is null.
  void add_ids(std::span<const std::string_view> cells, CategoryReader& reader, Record& record,
               Names* names);

 private:
  struct Part {
    std::string name;
    CategoryReader::Holds holds;
    size_t place = 0;
  };
  struct Cross {
    std::string name;
    uint64_t seed;
    std::vector<Part> parts = {};
  };

  std::vector<Cross> crosses_;
  /// The categories of the parts so far, and of one more part. Only the first few are in use, and
  /// the others keep their memory.
  std::vector<std::string> joined_;
  std::vector<std::string> longer_;
};

}  // namespace troupe
