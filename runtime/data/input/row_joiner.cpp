#include "runtime/data/input/row_joiner.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/input/warn_once.hpp"

namespace troupe {

std::string_view RowJoiner::complete(std::string_view line, LineReader& lines,
                                     const std::string& path, uint64_t& number) {
  if (!goes_on(line)) return line;
  const size_t first_size = line.size();
  // Where a quote may be just a character, it never joins two lines that could each be a row.
  const bool may_be_stray = csv_ && csv_->allows_stray_quotes();
  size_t rows = may_be_stray && csv_->could_be_row(line) ? 1 : 0;
  for (uint64_t added = 1; added <= kMaxLines && line.size() < kMaxBytes && rows < 2; ++added) {
    const size_t size = line.size();
    if (!lines.extend(line)) break;
    if (may_be_stray && csv_->could_be_row(line.substr(size))) ++rows;
    if (rows == 2 || goes_on(line)) continue;
    if (may_be_stray && !csv_->is_well_quoted(line)) break;
    number += added;
    return line;
  }
  if (may_be_stray) {
    if (!std::exchange(has_warned_, true)) {
      warn_once(
          fmt::format("{}:{}: a quote that opens a cell is not closed in its row, so it is taken "
                      "as text\n  if quoted cells hold line breaks, pass --quotes double; if no "
                      "cell is quoted, pass --quotes none",
                      path, number));
    }
    return lines.shorten(line, first_size);
  }
  throw Error(
      "{}:{}: a quote opens a cell here, and is not closed within {} lines or {} MiB\n  "
      "within quotes, write a quote twice, or if no cell is quoted, pass --quotes none",
      path, number, kMaxLines, kMaxBytes >> 20);
}

}  // namespace troupe
