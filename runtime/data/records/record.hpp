#pragma once

// This folder defines what the rest of runtime/data passes around: a Record is one parsed example,
// a Schema names its slots, and a Window is a group of consecutive records that are not yet parsed.
// Nothing here reads a file or parses a format. A record's slots are always in the order of its
// schema.

#include <cstdint>
#include <span>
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
  /// A table's numbers as they were written, with NaN for a missing one. FeatureScaler turns them
  /// into `floats`.
  std::vector<double> numbers;
  /// The label as it was written, if `label` is the 1 or 0 that a word such as "yes" stands for.
  std::string_view label_word;
  /// Whether the job has a --weight column, and this record has no usable value in it. Such a
  /// record can be scored, but not trained on.
  bool lacks_weight = false;
  /// The hash of the record's value in the --group column, or 0 if it has none.
  uint64_t group = 0;

  void keep(std::string_view text) { kept.append(as_cell(text)) += '\t'; }
  std::span<const uint64_t> ids_in(size_t slot) const {
    const uint32_t begin = slot == 0 ? 0 : ends[slot - 1];
    return std::span(ids).subspan(begin, ends[slot] - begin);
  }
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
    numbers.clear();
    label_word = {};
    lacks_weight = false;
    group = 0;
  }
};

}  // namespace troupe
