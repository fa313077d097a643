#include "runtime/kv/initial_rows.hpp"

#include <utility>

#include "runtime/base/error.hpp"

namespace troupe {

InitialRows initial_rows(const pb::KvTableSpec& table, size_t floats,
                         std::optional<uint32_t> machine,
                         std::span<const int64_t> global_to_local) {
  const std::string name = quote(table.name());
  const size_t rows = floats / table.width();
  const auto book = static_cast<size_t>(table.book_size());
  if (floats % table.width() != 0) {
    throw Error("table {} has width {}, so {} values do not make a whole number of rows", name,
                table.width(), floats);
  }
  if (machine && book == 0)
    throw Error("table {} has no partition book, so its initial data cannot be set by machine",
                name);
  const size_t given = global_to_local.empty() ? rows : global_to_local.size();
  if (book > 0 && given > book) {
    throw Error("the book of table {} has {} ids, and the initial data is for {}", name, book,
                given);
  }

  InitialRows initial;
  for (size_t id = 0; id < (book > 0 ? book : given); ++id) {
    if (machine && table.book(static_cast<int>(id)) != *machine) continue;
    if (id >= given) throw Error("the initial data of table {} has no row for id {}", name, id);
    const int64_t row = global_to_local.empty() ? static_cast<int64_t>(id) : global_to_local[id];
    if (row < 0 || std::cmp_greater_equal(row, rows)) {
      throw Error("table {}: id {} is mapped to row {}, but there are {} rows", name, id, row,
                  rows);
    }
    initial.ids.push_back(id);
    initial.rows.push_back(static_cast<size_t>(row));
  }
  return initial;
}

}  // namespace troupe
