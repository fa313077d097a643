#pragma once

#include "apps/cli/flags/command.hpp"
#include "runtime/inference/table_rows.hpp"

namespace troupe::cli {

/// Loads the saved model that the argument MODEL names, and picks the table that --table names.
struct SavedTable {
  /// Unless `names_categories` is set, a CSV's categories are named only with --names.
  SavedTable(const Arguments& arguments, const Host& host, bool names_categories = false);

  const pb::TableSpec& spec() const { return model.tables(static_cast<int>(index)); }
  /// Returns whether the table's ids stand for words or other names, and the model knows those
  /// names.
  bool is_named() const { return !is_dense(spec()) && !names.empty(); }
  /// Returns the row's word or name if it has one and names are wanted, and otherwise its id.
  std::string key_of(const RowView& row) const {
    return is_named() && !only_ids ? names.of(row.key) : std::to_string(row.key);
  }

  pb::SavedModel model;
  size_t index;
  std::unique_ptr<ParameterStore> store;
  KeyNames names;
  bool only_ids;
};

Flag table_flag();

}  // namespace troupe::cli
