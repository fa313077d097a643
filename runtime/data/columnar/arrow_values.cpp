#include "runtime/data/columnar/arrow_values.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <optional>

namespace troupe {
namespace {

__extension__ using Int128 = __int128;
__extension__ using UnsignedInt128 = unsigned __int128;

/// Reads element `index` of one of an array's buffers, which need not be aligned.
template <class T>
T element(const ArrowArray& array, int64_t index, size_t buffer = 1) {
  T value{};
  std::memcpy(
      &value,
      static_cast<const char*>(array.buffers[buffer]) + (array.offset + index) * int64_t{sizeof(T)},
      sizeof(T));
  return value;
}

/// Returns a writer that calls `write(value, row)` for an array of plain values of type T.
template <class T, class Write>
ValueWriter writer_of(Write write) {
  return unless_null([write](const ArrowArray& array, int64_t index, CellRowWriter& row) {
    write(element<T>(array, index), row);
  });
}

/// Calls `make` with a value of the integer type that `format` names, and returns its result.
/// Returns an empty function if it names another type.
template <class Make>
ValueWriter for_integer_type(std::string_view format, Make make) {
  if (format == "c") return make(int8_t{});
  if (format == "C") return make(uint8_t{});
  if (format == "s") return make(int16_t{});
  if (format == "S") return make(uint16_t{});
  if (format == "i") return make(int32_t{});
  if (format == "I") return make(uint32_t{});
  if (format == "l") return make(int64_t{});
  if (format == "L") return make(uint64_t{});
  return {};
}

int64_t number_in_format(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

float widen_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

template <class Offset>
std::string_view bytes_between_offsets(const ArrowArray& array, int64_t index) {
  const auto begin = element<Offset>(array, index);
  const auto size = static_cast<size_t>(element<Offset>(array, index + 1) - begin);
  return size == 0 ? std::string_view("")
                   : std::string_view(static_cast<const char*>(array.buffers[2]) + begin, size);
}

/// A view has 16 bytes: a size, and then either up to 12 bytes or where to find them.
std::string_view bytes_of_view(const ArrowArray& array, int64_t index) {
  const char* view = static_cast<const char*>(array.buffers[1]) + (array.offset + index) * 16;
  const auto field = [&](size_t at) { return load_number<uint32_t>({view + at, 4}); };
  if (field(0) <= 12) return {view + 4, field(0)};
  return {static_cast<const char*>(array.buffers[2 + field(8)]) + field(12), field(0)};
}

template <class Find>
ValueWriter bytes_writer(bool is_text, Find find) {
  return unless_null([is_text, find](const ArrowArray& array, int64_t index, CellRowWriter& row) {
    is_text ? row.add_text(find(array, index)) : row.add_binary(find(array, index));
  });
}

std::string decimal_as_text(Int128 value, int64_t scale) {
  const auto size = static_cast<UnsignedInt128>(value);
  std::string digits =
      fmt::format("{:0>{}}", value < 0 ? -size : size, std::max<int64_t>(scale, 0) + 1);
  if (scale > 0) digits.insert(digits.size() - static_cast<size_t>(scale), ".");
  if (scale < 0 && value != 0) digits.append(static_cast<size_t>(-scale), '0');
  return value < 0 ? "-" + digits : digits;
}

/// The format is d:PRECISION,SCALE with an optional number of bits.
ValueWriter decimal_writer(std::string_view format) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(format), ',');
  if (parts.size() < 2) return {};
  const int64_t scale = number_in_format(parts[1]);
  const int64_t bits = parts.size() > 2 ? number_in_format(parts[2]) : 128;
  const auto write = [scale](Int128 value, CellRowWriter& row) {
    row.add_text(decimal_as_text(value, scale));
  };
  if (bits == 32) return writer_of<int32_t>(write);
  if (bits == 64) return writer_of<int64_t>(write);
  return bits == 128 ? writer_of<Int128>(write) : ValueWriter();
}

/// The format is "t", a letter for the kind of time, and a letter for its unit.
ValueWriter time_writer(std::string_view format) {
  if (format == "tdD")
    return writer_of<int32_t>(
        [](int64_t days, CellRowWriter& row) { row.add_time(days * 86400, 0); });
  const size_t unit = format.size() < 3 ? 4 : std::string_view("smun").find(format[2]);
  if (unit > 3) return {};
  const int64_t per_second = std::array{1, 1000, 1'000'000, 1'000'000'000}[unit];
  if (format[1] == 'D') {
    return writer_of<int64_t>([per_second](int64_t ticks, CellRowWriter& row) {
      row.add_double(static_cast<double>(ticks) / static_cast<double>(per_second));
    });
  }
  const bool has_date = format[1] != 't';
  const auto write = [per_second, has_date](int64_t ticks, CellRowWriter& row) {
    const auto [seconds, nanoseconds] = split_ticks(ticks, per_second);
    has_date ? row.add_time(seconds, nanoseconds) : row.add_time_of_day(seconds, nanoseconds);
  };
  return !has_date && unit < 2 ? writer_of<int32_t>(write) : writer_of<int64_t>(write);
}

struct MonthsDaysNanoseconds {
  int32_t months;
  int32_t days;
  int64_t nanoseconds;
};

/// Writes an interval as its seconds, with 30 days to a month.
void write_interval(MonthsDaysNanoseconds span, CellRowWriter& row) {
  row.add_double((span.months * 30.0 + span.days) * 86400 +
                 static_cast<double>(span.nanoseconds) / 1e9);
}

ValueWriter scalar_writer(const ArrowSchema& type) {  // NOLINT(misc-no-recursion)
  const std::string_view format = type.format;
  if (type.dictionary != nullptr) {
    const ValueWriter entry = scalar_writer(*type.dictionary);
    if (!entry) return {};
    return for_integer_type(format, [&]<class Index>(Index) {
      return unless_null([entry](const ArrowArray& array, int64_t index, CellRowWriter& row) {
        entry(*array.dictionary, static_cast<int64_t>(element<Index>(array, index)), {&row, 1});
      });
    });
  }
  if (format == "n") {
    return [](const ArrowArray&, int64_t, std::span<CellRowWriter> rows) {
      for (CellRowWriter& row : rows) row.add_missing();
    };
  }
  if (format == "b") {
    return unless_null([](const ArrowArray& array, int64_t index, CellRowWriter& row) {
      const int64_t at = array.offset + index;
      row.add_bool((static_cast<const uint8_t*>(array.buffers[1])[at >> 3] >> (at & 7) & 1) != 0);
    });
  }
  if (format == "e")
    return writer_of<uint16_t>(
        [](uint16_t bits, CellRowWriter& row) { row.add_float(widen_half(bits)); });
  if (format == "f")
    return writer_of<float>([](float value, CellRowWriter& row) { row.add_float(value); });
  if (format == "g")
    return writer_of<double>([](double value, CellRowWriter& row) { row.add_double(value); });
  if (format == "u" || format == "z")
    return bytes_writer(format == "u", [](const ArrowArray& array, int64_t index) {
      return bytes_between_offsets<int32_t>(array, index);
    });
  if (format == "U" || format == "Z")
    return bytes_writer(format == "U", bytes_between_offsets<int64_t>);
  if (format == "vu" || format == "vz") return bytes_writer(format == "vu", bytes_of_view);
  if (format.starts_with("w:")) {
    return bytes_writer(
        false, [size = number_in_format(format.substr(2))](const ArrowArray& array, int64_t index) {
          return std::string_view(
              static_cast<const char*>(array.buffers[1]) + (array.offset + index) * size,
              static_cast<size_t>(size));
        });
  }
  if (format.starts_with("d:")) return decimal_writer(format);
  if (format == "tin") return writer_of<MonthsDaysNanoseconds>(write_interval);
  if (format.starts_with('t') && !format.starts_with("ti")) return time_writer(format);
  return for_integer_type(format, []<class Integer>(Integer) {
    return writer_of<Integer>([](Integer value, CellRowWriter& row) {
      if constexpr (std::is_signed_v<Integer>) {
        row.add_integer(value);
      } else {
        row.add_unsigned(value);
      }
    });
  });
}

using ItemRange = std::pair<int64_t, int64_t>;

/// `find(array, index)` returns where a list's items begin and end in the child array.
template <class Find>
ValueWriter list_writer(const ArrowSchema& type, Find find) {
  const ValueWriter item = scalar_writer(*type.children[0]);
  if (!item) return {};
  return unless_null([item, find](const ArrowArray& array, int64_t index, CellRowWriter& row) {
    row.begin_list();
    for (auto [at, end] = find(array, index); at < end; ++at)
      item(*array.children[0], at, {&row, 1});
    row.end_list();
  });
}

template <class Offset>
ItemRange items_between_offsets(const ArrowArray& array, int64_t index) {
  return {element<Offset>(array, index), element<Offset>(array, index + 1)};
}

template <class Offset>
ItemRange items_of_view(const ArrowArray& array, int64_t index) {
  const auto begin = element<Offset>(array, index);
  return {begin, int64_t{begin} + element<Offset>(array, index, 2)};
}

bool is_list_format(std::string_view format) {
  return format == "+l" || format == "+L" || format == "+vl" || format == "+vL" ||
         format.starts_with("+w:");
}

}  // namespace

ValueWriter value_writer_for(const ArrowSchema& type) {
  const std::string_view format = type.format;
  if (!is_list_format(format)) return scalar_writer(type);
  if (format == "+l") return list_writer(type, items_between_offsets<int32_t>);
  if (format == "+L") return list_writer(type, items_between_offsets<int64_t>);
  if (format == "+vl") return list_writer(type, items_of_view<int32_t>);
  if (format == "+vL") return list_writer(type, items_of_view<int64_t>);
  return list_writer(
      type, [size = number_in_format(format.substr(3))](const ArrowArray& array, int64_t index) {
        return ItemRange((array.offset + index) * size, (array.offset + index + 1) * size);
      });
}

ValueWriter quantity_writer_for(const ArrowSchema& type) {
  const auto make = []<class Number>(Number) {
    return writer_of<Number>([](Number value, CellRowWriter& row) {
      const auto quantity = static_cast<double>(value);
      // A double would change the digits of a larger integer, which may be read as an id too.
      if (std::is_floating_point_v<Number> || std::abs(quantity) < 0x1p53)
        return row.add_quantity(quantity);
      row.add_text(fmt::to_string(value));
    });
  };
  if (type.dictionary != nullptr) return {};
  return std::string_view(type.format) == "g" ? make(double{})
                                              : for_integer_type(type.format, make);
}

std::string describe_type(const ArrowSchema& type) {
  std::string words;
  const ArrowSchema* inner = &type;
  while (inner->dictionary != nullptr || is_list_format(inner->format)) {
    words += inner->dictionary != nullptr ? "dictionary of " : "list of ";
    inner = inner->dictionary != nullptr ? inner->dictionary : inner->children[0];
  }
  using Name = std::pair<std::string_view, std::string_view>;
  for (const auto& [start, name] :
       {Name{"+s", "struct"}, Name{"+m", "map"}, Name{"+u", "union"}, Name{"+r", "run-end encoded"},
        Name{"ti", "interval"}, Name{"d:", "256-bit decimal"}}) {
    if (std::string_view(inner->format).starts_with(start) && !scalar_writer(*inner))
      return words.append(name);
  }
  return words +
         (scalar_writer(*inner) ? "values" : fmt::format("Arrow format {}", quote(inner->format)));
}

}  // namespace troupe
