#pragma once

// A table's rows may be CSV, JSON lines or cell rows. A pb::TableLayout says which they are in one
// file, and names their columns. It travels with the rows as their Origin's `header`.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"

namespace troupe {

inline constexpr size_t kMaxTableColumns = 65536;

/// Returns `layout` as an Origin's header.
std::string pack_layout(const pb::TableLayout& layout);
/// Returns the layout that `pack_layout` wrote, or nothing if `header` is a plain line of text.
std::optional<pb::TableLayout> unpack_layout(std::string_view header);
/// Whether rows with this header are cell rows.
bool holds_cell_rows(std::string_view header);

/// Returns the form in which two names for the same column are equal: in lower case, and without
/// the "#" that NumPy puts before a header.
std::string folded_name(std::string_view name);

/// The names of the columns that a job reads. Both lists are empty while the columns are unknown.
struct WantedColumns {
  WantedColumns(const pb::Input& input, Labels labels);

  /// The features, the label and the columns to --keep, which every file must have.
  std::vector<std::string> required;
  /// Those and the ones that a file may lack, such as the --weight column, each named once.
  std::vector<std::string> all;
};

/// Finds a file's columns by name. A name may differ in case, unless the job also reads the column
/// that has exactly that name.
class ColumnIndex {
 public:
  ColumnIndex(const pb::TableLayout& layout, const std::vector<std::string>& wanted);

  /// Returns the position of the first column called `name`, if there is one.
  std::optional<size_t> place_of(const std::string& name) const;
  /// Returns the position of the column called `name`. Throws if there is no such column, or more
  /// than one. `purpose` and `remedy` go into the message for a missing column.
  size_t find(const std::string& name, std::string_view purpose, std::string_view remedy) const;

 private:
  struct Place {
    size_t first = 0;
    bool is_repeated = false;
  };
  const Place* look_up(const std::string& name) const;

  const pb::TableLayout& layout_;
  absl::flat_hash_map<std::string, Place> exact_;
  absl::flat_hash_map<std::string, Place> folded_;
};

/// Returns the Error for a column whose type troupe cannot read.
Error unreadable_column(const pb::TableLayout::Unreadable& column, std::string_view remedy);

}  // namespace troupe
