#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>

#include "runtime/data/columnar/arrow_abi.hpp"
#include "runtime/data/formats/cell_row.hpp"

namespace troupe {

/// Adds a cell to each of `rows`, for the values of an array from index `first` on. The index does
/// not include the array's offset.
using ValueWriter =
    std::function<void(const ArrowArray& array, int64_t first, std::span<CellRowWriter> rows)>;

/// Returns the writer for arrays of this type, or an empty function if troupe cannot read the type.
/// It can read single values and lists of them.
ValueWriter value_writer_for(const ArrowSchema& type);

/// Returns a writer that calls `add_quantity`, or an empty function unless the type is an integer
/// or a double.
ValueWriter quantity_writer_for(const ArrowSchema& type);

/// Whether the value at `index` is null. The index does not include the array's offset.
inline bool is_null(const ArrowArray& array, int64_t index) {
  const auto* valid = static_cast<const uint8_t*>(array.buffers[0]);
  const int64_t at = array.offset + index;
  return valid != nullptr && (valid[at >> 3] >> (at & 7) & 1) == 0;
}

/// Returns a writer that calls `write(array, index, row)` for the values that are not null.
template <class Write>
ValueWriter unless_null(Write write) {
  return [write](const ArrowArray& array, int64_t index, std::span<CellRowWriter> rows) {
    for (CellRowWriter& row : rows) {
      is_null(array, index) ? row.add_missing() : write(array, index, row);
      ++index;
    }
  };
}

/// Splits a time that is counted in ticks into whole seconds and the nanoseconds after them.
inline std::pair<int64_t, uint32_t> split_ticks(int64_t ticks, int64_t per_second) {
  const int64_t rest = (ticks % per_second + per_second) % per_second;
  return {ticks / per_second - (ticks % per_second < 0 ? 1 : 0),
          static_cast<uint32_t>(rest * (1'000'000'000 / per_second))};
}

/// Names a type for a message, as in "list of struct".
std::string describe_type(const ArrowSchema& type);

}  // namespace troupe
