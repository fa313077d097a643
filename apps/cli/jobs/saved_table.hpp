#pragma once

#include "apps/cli/flags/command.hpp"
#include "runtime/inference/table_rows.hpp"

namespace troupe::cli {

/// The table that the arguments MODEL and --table name, loaded.
struct SavedTable {
  SavedTable(const Arguments& arguments, const Host& host);

  const pb::TableSpec& spec() const { return model.tables(static_cast<int>(index)); }
  /// Whether its ids stand for words or other names, and the model knows them.
  bool is_named() const { return !is_dense(spec()) && !names.empty(); }
  /// Its name if it has one, unless --ids was given.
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
