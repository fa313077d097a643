// This file parses Criteo's click logs. A row has a label, 13 counts and 26 categories, separated
// by tabs.

#include <algorithm>
#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/format.hpp"

namespace troupe {
namespace {

constexpr size_t kCountCells = 13;
constexpr size_t kFeatures = 39;

bool resembles_criteo(std::string_view line) {
  return static_cast<size_t>(std::count(line.begin(), line.end(), '\t')) >= kFeatures - 1;
}

std::string column_name(size_t column) {
  return column < kCountCells ? fmt::format("I{}", column + 1)
                              : fmt::format("C{}", column - kCountCells + 1);
}

class CriteoParser final : public Parser {
 public:
  CriteoParser(const pb::Input& input, Labels labels) : Parser(input), labels_(labels) {
    for (size_t i = 0; i < scaled_.size(); ++i) scaled_[i] = log_scale(static_cast<float>(i));
    std::vector<std::string> names;
    for (size_t column = 0; column < kFeatures; ++column) names.push_back(column_name(column));
    const std::vector<bool> chosen = choose_slots(input, names);
    for (size_t column = 0; column < kFeatures; ++column) {
      if (!chosen[column]) continue;
      if (column < kCountCells) {
        counts_.push_back(column);
        schema_.float_slots.push_back({names[column], 1});
      } else {
        categories_.push_back(column);
        schema_.id_slots.push_back(names[column]);
      }
    }
  }

  /// When predicting, a row of empty cells counts as a record, although it is all white space.
  bool holds_record(std::string_view line) const override {
    return !trim(line).empty() || (labels_ == Labels::kIgnored && resembles_criteo(line));
  }

  [[gnu::flatten]] void parse(std::string_view line, Record& record) override {
    const size_t first = split(line);
    if (first == 1) record.label = trim(cells_[0]);
    record.floats.resize(counts_.size());
    for (float* out = record.floats.data(); const size_t column : counts_) {
      *out++ = scaled_count(cells_[first + column], column);
    }
    record.ids.resize(categories_.size());
    record.ends.resize(categories_.size());
    uint32_t ids = 0;
    for (uint32_t* end = record.ends.data(); const size_t column : categories_) {
      ids += hash_category(cells_[first + column], column, record.ids[ids]) ? 1 : 0;
      *end++ = ids;
    }
    record.ids.resize(ids);
  }

 private:
  /// Splits `line` into `cells_`, and returns the index of the first feature: 1 if the row has a
  /// label, and 0 if it has none.
  size_t split(std::string_view line) {
    cells_.split_cells(line, '\t');
    size_t cells = cells_.size();
    while (cells > kFeatures + 1 && trim(cells_[cells - 1]).empty()) --cells;
    if (cells == kFeatures + 1) return 1;
    if (cells == kFeatures && labels_ == Labels::kIgnored) return 0;
    throw Error(
        "a criteo row has 40 tab-separated cells (a label, 13 numbers and 26 categories), but this "
        "one has {}{}",
        cells,
        cells < kFeatures + 1 && cells > kCountCells
            ? "; a program may have stripped the tabs of its last, empty cells"
            : "");
  }

  /// Writes the id of a category, and returns false if the cell is blank. Criteo's own cells have
  /// eight characters or none, and the processor cannot predict which. So a stand-in is hashed
  /// for an empty cell, which is cheaper than a branch.
  static bool hash_category(std::string_view cell, size_t column, uint64_t& id) {
    constexpr size_t kUsualBytes = 8;
    const uint64_t seed = column - kCountCells + 1;
    const std::array<const char*, 2> starts{"00000000", cell.data()};
    const std::string_view usual(starts[cell.size() == kUsualBytes ? 1 : 0], kUsualBytes);
    if ((cell.size() & ~kUsualBytes) == 0 && !is_space(usual.front()) && !is_space(usual.back()))
        [[likely]] {
      id = stable_hash(usual, seed);
    } else {
      id = stable_hash(cell = trim(cell), seed);
    }
    return !cell.empty();
  }

  float scaled_count(std::string_view cell, size_t column) const {
    // parse_short_digits reads eight bytes, which is safe because at least 26 tabs follow the cell.
    if (const auto whole = parse_short_digits(cell)) {
      return *whole < scaled_.size() ? scaled_[*whole] : log_scale(static_cast<float>(*whole));
    }
    cell = trim(cell);
    if (cell.empty()) return 0;
    const auto count = parse_number<float>(cell);
    if (!count) throw Error("column {}: {} {}", column_name(column), quote(cell), kNotANumber);
    return log_scale(*count);
  }

  Labels labels_;
  std::vector<size_t> counts_;
  std::vector<size_t> categories_;
  /// The precomputed `log_scale` of small counts, which are the most common.
  std::array<float, 1024> scaled_{};
  Tokens cells_;
};

}  // namespace

extern const Format kCriteo{"criteo", false, construct<CriteoParser>, resembles_criteo};

}  // namespace troupe
