#include "runtime/data/formats/cell_row.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <fmt/compile.h>

#include <algorithm>
#include <cmath>

namespace troupe {
namespace {

/// pandas makes floats of the integers in a column with gaps, and they must stay the same ids. So a
/// whole number is written as an integer.
bool is_whole_number(double value) {
  return std::abs(value) < 0x1p63 && static_cast<double>(static_cast<int64_t>(value)) == value;
}

std::string format_utc(const char* spelling, int64_t seconds, uint32_t nanoseconds) {
  return absl::FormatTime(spelling, absl::FromUnixSeconds(seconds) + absl::Nanoseconds(nanoseconds),
                          absl::UTCTimeZone());
}

}  // namespace

void CellRowWriter::grow(size_t wanted) {
  if (wanted > kMaxRowBytes) throw Error("a row is larger than {} MiB", kMaxRowBytes >> 20);
  bytes_.resize(std::min(2 * wanted, kMaxRowBytes));
}

char* CellRowWriter::write_long_size(char* out, size_t size) {
  const auto stored = static_cast<uint32_t>(size);
  *out = '\xff';
  std::memcpy(out + 1, &stored, sizeof stored);
  return out + 1 + sizeof stored;
}

template <class Number>
void CellRowWriter::add_number(Number value) {
  char* size = room(1 + sizeof(NumberText));
  const char* end = fmt::format_to(size + 1, FMT_COMPILE("{}"), value);
  *size = static_cast<char>(end - size - 1);
  size_ += static_cast<size_t>(end - size);
}

template <class Float>
void CellRowWriter::add_real(Float value) {
  if (std::isnan(value)) return add_missing();
  is_whole_number(value) ? add_number(static_cast<int64_t>(value)) : add_number(value);
}

void CellRowWriter::add_integer(int64_t value) { add_number(value); }
void CellRowWriter::add_unsigned(uint64_t value) { add_number(value); }
void CellRowWriter::add_float(float value) { add_real(value); }
void CellRowWriter::add_double(double value) { add_real(value); }

void CellRowWriter::add_binary(std::string_view bytes) {
  const auto is_control = [](char c) { return is_space(c) && !absl::ascii_isspace(c); };
  if (std::ranges::none_of(bytes, is_control)) return add_text(bytes);
  add_trimmed("\\x" + absl::BytesToHexString({bytes.data(), bytes.size()}));
}

void CellRowWriter::add_time(int64_t seconds, uint32_t nanoseconds) {
  const bool is_midnight = seconds % 86400 == 0 && nanoseconds == 0;
  add_trimmed(
      format_utc(is_midnight ? "%E4Y-%m-%d" : "%E4Y-%m-%d %H:%M:%E*S", seconds, nanoseconds));
}

void CellRowWriter::add_time_of_day(int64_t seconds, uint32_t nanoseconds) {
  add_trimmed(format_utc("%H:%M:%E*S", seconds, nanoseconds));
}

void CellRowWriter::begin_list() {
  room(6)[5] = '\0';
  list_start_ = size_;
  size_ += 6;
}

void CellRowWriter::end_list() {
  write_long_size(bytes_.data() + list_start_, size_ - list_start_ - 5);
}

void split_cell_row(std::string_view row, std::vector<std::string_view>& cells) {
  cells.clear();
  ByteCursor rest(row);
  if (rest.number<uint8_t>() != 1) throw Error("the row is damaged");
  while (!rest.empty()) cells.push_back(take_cell(rest));
}

std::string_view quantity_as_text(double value, NumberText& room) {
  return {room.data(),
          is_whole_number(value)
              ? fmt::format_to(room.data(), FMT_COMPILE("{}"), static_cast<int64_t>(value))
              : fmt::format_to(room.data(), FMT_COMPILE("{}"), value)};
}

std::string cell_as_text(std::string_view cell) {
  if (NumberText room; is_quantity(cell))
    return std::string(quantity_as_text(quantity_in(cell), room));
  if (!is_list(cell)) return std::string(cell);
  std::vector<std::string_view> items;
  for_each_item(cell, [&](std::string_view item) { items.push_back(item); });
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string cell_row_as_csv(std::string_view row) {
  std::vector<std::string_view> cells;
  split_cell_row(row, cells);
  std::vector<std::string> written;
  for (const std::string_view cell : cells) {
    std::string& text = written.emplace_back(cell_as_text(cell));
    if (text.find_first_of(",\"\n") < text.size())
      text = '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
  }
  return fmt::format("{}", fmt::join(written, ","));
}

}  // namespace troupe
