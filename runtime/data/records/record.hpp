#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// `text` as one cell of a tab-separated line, which a spreadsheet takes for text.
std::string as_cell(std::string_view text);

/// One parsed line, with its slots in the schema's order.
struct Record {
  std::vector<uint64_t> ids;
  /// Where in `ids` each id slot ends.
  std::vector<uint32_t> ends;
  /// One for each id, in formats that weigh them.
  std::vector<float> weights;
  std::vector<float> floats;
  /// How many values each float slot had, in formats where that can vary.
  std::vector<uint32_t> float_counts;
  /// As written, viewing the line. Empty if there is none.
  std::string_view label;
  /// Multiplies its gradient.
  float importance = 1;
  /// The columns of --keep, each followed by a tab.
  std::string kept;

  void keep(std::string_view text) { kept.append(as_cell(text)) += '\t'; }
  void end_slot() { ends.push_back(static_cast<uint32_t>(ids.size())); }

  void clear() {
    ids.clear();
    ends.clear();
    weights.clear();
    floats.clear();
    float_counts.clear();
    label = {};
    importance = 1;
    kept.clear();
  }
};

}  // namespace troupe
