#pragma once

// A cell row is one row of a table that came in columns, as in Parquet or a data frame. Each of its
// cells holds the text that a CSV file would have, so one parser gives the same ids for both.
//
// A row is the byte 1 and then its cells. A cell is its size and then its bytes. A size below 255
// takes one byte, and any other is the byte 255 and four more. A cell that holds a list is the byte
// 0 and then its items, each written like a cell. A cell of a numeric column
// may be the byte 1 and then a double. Text never starts with those bytes, because white space and
// control bytes are trimmed from both of its ends.

#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/little_endian.hpp"
#include "runtime/base/tokens.hpp"

namespace troupe {

/// Has room for any number as text.
using NumberText = std::array<char, 32>;

/// Writes one cell row at a time. Between `begin_list` and `end_list`, the values are the items of
/// one cell. Lists cannot be nested.
class CellRowWriter {
 public:
  static constexpr size_t kMaxRowBytes = size_t{64} << 20;
  static constexpr size_t kShortBytes = 12;

  /// Starts a new row.
  void clear() { size_ = 1; }
  /// The row so far. It is valid until the next call.
  std::string_view row() const { return {bytes_.data(), size_}; }

  void add_missing() { add_trimmed(""); }
  void add_text(std::string_view text) { add_trimmed(trim(text)); }
  /// Is faster than `add_text`, but `size` is at most kShortBytes, and that many must be readable.
  void add_short_text(const char* text, size_t size) {
    if (size == 0 || is_space(text[0]) || is_space(text[size - 1])) return add_text({text, size});
    char* out = room(1 + kShortBytes);
    *out = static_cast<char>(size);
    std::memcpy(out + 1, text, kShortBytes);
    size_ += 1 + size;
  }
  /// Adds bytes as text, or in hexadecimal if they have control bytes.
  void add_binary(std::string_view bytes);
  void add_bool(bool value) { add_trimmed(value ? "true" : "false"); }
  void add_integer(int64_t value);
  void add_unsigned(uint64_t value);
  /// Adds the shortest decimal number that stands for `value`. NaN is a missing value.
  void add_float(float value);
  void add_double(double value);
  /// Adds a number without making text of it. Only a numeric column's parser can read that.
  void add_quantity(double value) {
    if (!(std::abs(value) <= FLT_MAX)) return add_double(value);
    char* out = room(2 + sizeof value);
    out[0] = 1 + sizeof value;
    out[1] = 1;
    std::memcpy(out + 2, &value, sizeof value);
    size_ += 2 + sizeof value;
  }
  /// Adds a time in UTC, given from the start of 1970. Midnight is written as the date alone.
  void add_time(int64_t seconds, uint32_t nanoseconds);
  void add_time_of_day(int64_t seconds, uint32_t nanoseconds);
  void begin_list();
  void end_list();

 private:
  /// Returns the end of the row, where at least `count` more bytes can be written.
  char* room(size_t count) {
    if (size_ + count > bytes_.size()) grow(size_ + count);
    return bytes_.data() + size_;
  }
  void grow(size_t wanted);
  void add_trimmed(std::string_view text) {
    char* out = room(text.size() + 5);
    if (text.size() < 255) {
      *out++ = static_cast<char>(text.size());
    } else {
      out = write_long_size(out, text.size());
    }
    size_ = static_cast<size_t>(out + text.copy(out, text.size()) - bytes_.data());
  }
  static char* write_long_size(char* out, size_t size);
  template <class Number>
  void add_number(Number value);
  template <class Float>
  void add_real(Float value);

  std::string bytes_ = "\1";
  size_t size_ = 1;
  size_t list_start_ = 0;
};

/// Takes the next cell or list item from `rest`. Throws if the bytes end too early.
inline std::string_view take_cell(ByteCursor& rest) {
  const auto size = rest.number<uint8_t>();
  return size < 255 ? rest.take(size) : rest.sized();
}

/// Replaces `cells` with the cells of a cell row. Throws if the row is damaged.
void split_cell_row(std::string_view row, std::vector<std::string_view>& cells);

inline bool is_list(std::string_view cell) { return cell.starts_with('\0'); }

inline bool is_quantity(std::string_view cell) {
  return cell.size() == 1 + sizeof(double) && cell[0] == 1;
}
inline double quantity_in(std::string_view cell) { return load_number<double>(cell.substr(1)); }

/// Returns the text that `add_double` writes for a number. It points into `room`.
std::string_view quantity_as_text(double value, NumberText& room);

/// Calls `visit(item)` for each item of a cell that holds a list.
template <class Visit>
void for_each_item(std::string_view list, Visit visit) {
  for (ByteCursor rest(list.substr(1)); !rest.empty();) visit(take_cell(rest));
}

/// Returns a cell as text for people to read, with a list written as [a, b].
std::string cell_as_text(std::string_view cell);
/// Returns a cell row as a line of CSV.
std::string cell_row_as_csv(std::string_view row);

}  // namespace troupe
