#include "runtime/data/profile/triple_layout.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/triple_cells.hpp"

namespace troupe {
namespace {

std::span<const Line> rows_below_notes(const Window& lines) {
  const auto first = std::ranges::find_if_not(lines.lines, is_above_triples, &Line::text);
  return {first, lines.lines.end()};
}

/// Returns how well `delimiter` suits the rows, as the number that it splits into the cells of a
/// triple. An empty delimiter stands for tabs or spaces.
size_t count_triples(std::span<const Line> rows, const std::string& delimiter, size_t columns) {
  TripleCells cells(delimiter);
  cells.split(rows[0].text);
  const auto header = cells.order_named();
  return static_cast<size_t>(std::ranges::count_if(rows, [&](const Line& row) {
    const size_t count = row.text.find(delimiter) < row.text.size() ? cells.split(row.text) : 0;
    if (header ? count < 3 : count != columns) return false;
    // In "a, b, c" the commas separate the cells, although spaces would also give three.
    return !delimiter.empty() || row.text.find('\t') < row.text.size() ||
           cells[0].back() != cells[1].back() ||
           std::string_view(",;|").find(cells[0].back()) == std::string_view::npos;
  }));
}

void learn_triple_delimiter(std::span<const Line> rows, pb::Input& input) {
  const size_t columns = TripleOrder::of(input).columns;
  size_t most = std::max(count_triples(rows, "", columns), (rows.size() - 1) / 2);
  for (const char* delimiter : {",", ";", "|", "::"}) {
    const size_t count = count_triples(rows, delimiter, columns);
    if (count > most) input.set_delimiter(delimiter);
    most = std::max(most, count);
  }
  // Quotes are a part of the names unless there is a delimiter, and R quotes every cell.
  const std::string_view first = trim(rows[0].text);
  if (input.has_delimiter() || !first.starts_with('"') || !first.ends_with('"')) return;
  if (first.find("\" \"") < first.size()) input.set_delimiter(" ");
  if (first.find("\"\t\"") < first.size()) input.set_delimiter("\t");
}

}  // namespace

bool learn_triple_layout(const Window& lines, pb::Input& input) {
  const std::span<const Line> rows = rows_below_notes(lines);
  if (rows.empty()) return false;
  if (!input.has_delimiter()) learn_triple_delimiter(rows, input);
  TripleCells cells(input.delimiter());
  cells.split(rows[0].text);
  const auto order = cells.order_named();
  if (!order || !input.triple_order().empty()) return order.has_value();
  std::vector<std::string> names = order->names();
  const auto has_one_more = [&](const Line& row) {
    return cells.split(row.text) == order->columns + 1;
  };
  if (rows.size() > 1 && std::ranges::all_of(rows.subspan(1), has_one_more))
    names.insert(names.begin(), std::string(kOtherColumn));
  if (names != TripleOrder().names())
    input.mutable_triple_order()->Assign(names.begin(), names.end());
  return true;
}

void warn_of_doubtful_triples(const Window& lines, const pb::Input& input) {
  const std::span<const Line> rows = rows_below_notes(lines);
  TripleCells cells(input.delimiter());
  // These count how often each name occurs as a head, as a relation and as a tail.
  std::array<absl::flat_hash_map<std::string, size_t>, 3> counts;
  TripleOrder order = TripleOrder::of(input);
  for (const Line& row : rows) {
    if (cells.split(row.text) != order.columns) continue;
    for (size_t part = 0; part < 3; ++part) ++counts[part][std::string(cells[order.places[part]])];
  }
  const auto& relations = counts[1];

  // A small graph can have more relations than entities, but not this many times more.
  constexpr size_t kTimesMore = 5;
  const size_t fewest = counts[2].size() <= counts[0].size() ? 2 : 0;
  if (!relations.empty() && relations.size() >= kTimesMore * counts[fewest].size()) {
    std::swap(order.places[1], order.places[fewest]);
    return spdlog::warn(
        "{}: the columns may be in another order: the first rows have {} different relations, but "
        "only {} different {}s\n  if so, pass --triple-order {}",
        lines.path, relations.size(), counts[fewest].size(), kTripleParts[fewest],
        fmt::join(order.names(), ","));
  }

  constexpr size_t kRowsForEachRelation = 10;
  if (rows.empty() || rows.size() < kRowsForEachRelation * relations.size() ||
      cells.split(rows[0].text) != order.columns) {
    return;
  }
  const auto occurs_once = [&](size_t cell) {
    size_t total = 0;
    for (auto& names : counts) total += names[std::string(cells[cell])];
    return total == 1;
  };
  const bool has_one_rare_relation =
      std::ranges::count_if(relations, [](const auto& entry) { return entry.second == 1; }) == 1;
  if (!has_one_rare_relation || !std::ranges::all_of(order.places, occurs_once)) return;
  spdlog::warn(
      "{}:{}: {} is read as a triple, but looks like a header\n  if it is one, remove it, or name "
      "its columns head, relation and tail",
      lines.path, rows[0].number, quote(trim(rows[0].text)));
}

}  // namespace troupe
