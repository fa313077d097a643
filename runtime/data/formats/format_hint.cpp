#include "runtime/data/formats/format_hint.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/formats/label_list.hpp"

namespace troupe {
namespace {

/// Whether the rows can be a CSV file: one delimiter divides the header, and no row has more cells
/// or fewer. A row with quotes is not counted, because it may hold the delimiter or go on.
bool have_equal_cells(std::span<const Line> rows) {
  return std::ranges::any_of(std::string_view(",;|\t"), [&](char delimiter) {
    const auto cells = std::ranges::count(rows[0].text, delimiter);
    for (const Line& row : rows) {
      if (row.text.find('"') < row.text.size()) break;
      if (std::ranges::count(row.text, delimiter) != cells) return false;
    }
    return cells > 0;
  });
}

}  // namespace

bool is_row_of(const Format& format, std::string_view line) {
  if (format.resembles == nullptr || !format.resembles(line)) return false;
  // These formats have no parser until their columns or slots are known, so their `resembles`
  // checks the whole row.
  if (format.describe != nullptr || format.describe_table != nullptr ||
      takes_option(format, "feed"))
    return true;
  try {
    pb::Input input;
    input.set_format(std::string(format.name));
    const auto parser = format.make_parser(input, Labels::kRequired);
    Record record;
    parser->parse(line, record);
    if (format.has_labels) check_labels(format, record.label);
    return true;
  } catch (const Error&) {
    return false;
  }
}

const Format* format_of_rows(std::span<const Line> rows) {
  rows = rows.first(std::min(rows.size(), kRowsForHint));
  const Format* guess = rows.empty() ? nullptr : guess_format(rows[0].text);
  // Any line parses as running text.
  if (guess == nullptr || guess->name == "text") return guess;
  if (guess->name == "csv") return have_equal_cells(rows) ? guess : nullptr;
  const auto fits = [&](const Line& row) {
    // A row of a sparse format may be just a label, which resembles nothing.
    const bool is_one_word = std::ranges::none_of(trim(row.text), is_space);
    return is_row_of(*guess, row.text) || (is_one_word && guess->is_sampled && !guess->is_table);
  };
  return std::ranges::all_of(rows, fits) ? guess : nullptr;
}

void refuse_other_format(const Window& rows, std::string_view format) {
  const Format* guess = format_of_rows(rows.lines);
  if (guess == nullptr || guess->name == format || guess->name == "text" ||
      is_row_of(find_format(format), rows.lines[0].text)) {
    return;
  }
  throw Error("{}: the file looks like {}, not {}", rows.path, guess->name, format);
}

}  // namespace troupe
