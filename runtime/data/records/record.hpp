#pragma once

// This folder defines what the rest of runtime/data passes around: a Record is one parsed example,
// a Schema names its slots, and a Window is a group of consecutive records that are not yet parsed.
// Nothing here reads a file or parses a format. A record's slots are always in the order of its
// schema.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Escapes `text` for use as one cell of a tab-separated line, so that a spreadsheet does not take
/// it for a formula.
std::string as_cell(std::string_view text);

/// One parsed line, with its slots in the schema's order.
struct Record {
  std::vector<uint64_t> ids;
  /// For each id slot, the position in `ids` at which it ends.
  std::vector<uint32_t> ends;
  /// One weight for each id. It is empty in formats whose ids have no weights.
  std::vector<float> weights;
  std::vector<float> floats;
  /// How many values each float slot had, in formats where that can vary.
  std::vector<uint32_t> float_counts;
  /// The label as text, or empty if there is none. It may point into the line or into the parser,
  /// so it is valid only until the next line is parsed.
  std::string_view label;
  /// The factor by which the record's gradient is multiplied.
  float importance = 1;
  /// The values of the columns that --keep names, each followed by a tab.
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
