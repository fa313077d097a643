#include "runtime/data/formats/triple_cells.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"

namespace troupe {
namespace {

/// Returns the part of a triple that a header's cell names, as an index into kTripleParts.
std::optional<size_t> part_named(std::string_view cell) {
  struct Name {
    absl::string_view text;
    size_t part = 0;
  };
  static constexpr std::array kNames{
      Name{"head", 0},   Name{"subject", 0},  Name{"source", 0},    Name{"src", 0},
      Name{"from", 0},   Name{"relation", 1}, Name{"predicate", 1}, Name{"relationship", 1},
      Name{"rel", 1},    Name{"edge", 1},     Name{"type", 1},      Name{"tail", 2},
      Name{"object", 2}, Name{"target", 2},   Name{"dst", 2},       Name{"to", 2}};
  if (cell.starts_with('#')) cell = trim(cell.substr(1));
  if (cell.size() > 2 && cell.starts_with('"') && cell.ends_with('"'))
    cell = cell.substr(1, cell.size() - 2);
  if (cell.empty()) return std::nullopt;
  for (const auto& [text, part] : kNames) {
    if (absl::ascii_tolower(static_cast<uint8_t>(cell[0])) != text[0] ||
        !absl::StartsWithIgnoreCase({cell.data(), cell.size()}, text)) {
      continue;
    }
    const absl::string_view rest(cell.data() + text.size(), cell.size() - text.size());
    for (const char* ending : {"", "_id", "_name", "_label", "_type", "_entity"}) {
      if (absl::EqualsIgnoreCase(rest, ending)) return part;
    }
  }
  return std::nullopt;
}

/// Returns the position of the quote that closes the cell with which `text` starts, or npos.
size_t closing_quote_of_triple_cell(std::string_view text) {
  size_t at = text.find('"', 1);
  while (at < text.size() && text.substr(at).starts_with("\"\"")) at = text.find('"', at + 2);
  return at;
}

}  // namespace

TripleOrder TripleOrder::of(const pb::Input& input) {
  const auto& given = input.triple_order();
  TripleOrder order;
  if (given.empty()) return order;
  order.columns = static_cast<size_t>(given.size());
  for (size_t part = 0; part < 3; ++part) {
    order.places[part] =
        static_cast<size_t>(std::ranges::find(given, kTripleParts[part]) - given.begin());
    if (order.places[part] == order.columns ||
        std::ranges::count(given, kOtherColumn) + 3 != given.size()) {
      throw UsageError(
          "--triple-order must name head, relation and tail once each, as in head,tail,relation\n  "
          "call any further column {}",
          kOtherColumn);
    }
  }
  return order;
}

std::vector<std::string> TripleOrder::names() const {
  std::vector<std::string> names(columns, std::string(kOtherColumn));
  for (size_t part = 0; part < 3; ++part) names[places[part]] = kTripleParts[part];
  return names;
}

bool TripleOrder::suits(const TripleOrder& rows) const {
  return places == rows.places ||
         std::ranges::equal(places, rows.places, {}, [](size_t place) { return place + 1; });
}

bool is_above_triples(std::string_view line) {
  line = trim(line);
  return parse_id(line) || (line.starts_with("# ") && line.find('\t') > line.size()) ||
         (line.starts_with("sep=") && line.size() <= 5);
}

TripleCells::TripleCells(const std::string& delimiter)
    : delimiter_(delimiter == "\\t" || delimiter == "tab" ? "\t" : delimiter) {}

size_t TripleCells::split(std::string_view line) {
  line = trim(line);
  cells_.clear();
  const bool has_tab = line.find('\t') < line.size();
  if (!delimiter_.empty() && (!has_tab || line.find(delimiter_) < line.size())) {
    split_at_delimiter(line);
  } else {
    has_tab ? tokens_.split_cells(line, '\t') : tokens_.split_words(line);
    for (size_t cell = 0; cell < tokens_.size(); ++cell) cells_.push_back(trim(tokens_[cell]));
  }
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  return cells_.size();
}

void TripleCells::split_at_delimiter(std::string_view line) {
  unquoted_.clear();
  for (size_t end = 0; end != std::string_view::npos;) {
    const size_t start = std::min(line.find_first_not_of(' '), line.size());
    const size_t close = line.substr(start).starts_with('"')
                             ? closing_quote_of_triple_cell(line.substr(start))
                             : std::string_view::npos;
    const bool is_closed = close != std::string_view::npos;
    end = line.find(delimiter_, is_closed ? start + close : 0);
    std::string_view cell = trim(line.substr(0, end));
    // A quote that is not closed just before a delimiter is a part of the name.
    if (is_closed && close + 1 == cell.size()) {
      cell = trim(unquoted_.emplace_back(
          absl::StrReplaceAll({cell.data() + 1, close - 1}, {{"\"\"", "\""}})));
    }
    cells_.push_back(cell);
    if (end != std::string_view::npos) line.remove_prefix(end + delimiter_.size());
  }
}

std::optional<TripleOrder> TripleCells::order_named() const {
  const size_t columns = cells_.size();
  TripleOrder order{{columns, columns, columns}, columns};
  size_t others = 0;
  for (size_t cell = 0; cell < columns; ++cell) {
    const auto part = part_named(cells_[cell]);
    if (part && order.places[*part] == columns) {
      order.places[*part] = cell;
    } else if (part || ++others + 3 > columns) {
      return std::nullopt;
    }
  }
  return columns >= 3 ? std::optional(order) : std::nullopt;
}

}  // namespace troupe
