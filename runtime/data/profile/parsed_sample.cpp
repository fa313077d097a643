#include "runtime/data/profile/parsed_sample.hpp"

#include <numeric>

#include "runtime/base/parse_numbers.hpp"
#include "runtime/data/formats/csv_cells.hpp"
#include "runtime/data/formats/feature_scaler.hpp"
#include "runtime/data/formats/row_parser.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

std::string standard_label(std::string_view label) {
  if (is_missing(label, Missing::kClassic) || label == "nan" || label == "NaN" || label == "?")
    return "";
  return label.size() > 1 && parse_number<double>(label) ? canonical_label(label)
                                                         : std::string(label);
}

}  // namespace

ParsedSample::ParsedSample(const pb::Input& input, const RowSample& sample)
    : schema(schema_of(input)) {
  numbers.resize(schema.has_numbers ? schema.float_slots.size() : 0);
  categories.resize(find_format(input.format()).has_categories ? schema.id_slots.size() : 0);
  label_columns.resize(schema.labels.size());
  RowParser parser(input, Labels::kRequired);
  Record record;
  for (const RowSample::Row& row : sample.rows) {
    parser.use(sample.origins[row.origin]);
    try {
      parser.parse(row.text, record);
    } catch (const Error&) {
      // The row is bad, and training will report it.
      continue;
    }
    places.push_back(uint64_t{row.origin} << 40 | row.number);
    const size_t more_before = more_labels.size();
    // The first of --labels stands for all of them where columns are judged by the label.
    std::string_view rest = record.label;
    for (auto& column : label_columns) column.push_back(standard_label(take_label(rest)));
    if (!label_columns.empty()) record.label = label_columns[0].back();
    for_each_label(record.label, [&](std::string_view label) {
      (labels.size() < places.size() ? labels : more_labels).push_back(standard_label(label));
    });
    if (more_labels.size() > more_before) ++rows_with_several_labels;
    if (!record.label_word.empty()) label_words.emplace(record.label, record.label_word);
    for (size_t slot = 0; slot < numbers.size(); ++slot)
      numbers[slot].push_back(number_of(record, slot));
    if (labels.size() > kRowsWithIds) continue;
    for (size_t slot = 0; slot < categories.size(); ++slot) {
      const auto ids = record.ids.begin();
      categories[slot].push_back(std::accumulate(ids + (slot == 0 ? 0 : record.ends[slot - 1]),
                                                 ids + record.ends[slot], uint64_t{0}));
    }
    for (size_t i = 0; i < record.weights.size(); ++i)
      values.emplace_back(record.ids[i], record.weights[i]);
  }
}

}  // namespace troupe
