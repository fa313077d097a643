#pragma once

// This file decides whether a message may say that a file is in another format.

#include <span>

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// A hint rests on this many of a file's first rows.
inline constexpr size_t kRowsForHint = 100;

/// Whether `line` resembles a row of `format`, and also parses as one.
bool is_row_of(const Format& format, std::string_view line);

/// Returns the format that the first of `rows` suggests, if the others parse in it too. Otherwise,
/// or if there are no rows, it returns null.
const Format* format_of_rows(std::span<const Line> rows);

/// Throws if the first row is not in `format`, and the rows are in another.
void refuse_other_format(const Window& rows, std::string_view format);

}  // namespace troupe
