#pragma once

// This folder learns from a bounded sample what a new model must know about its data: what its
// labels are, how its numbers are distributed, and whether a column is suspect. Everything here
// follows from the sample alone, so the same files always give the same answers.

#include <map>

#include "runtime/data/formats/format.hpp"

namespace troupe {

/// The rows of a sample, parsed and arranged by slot. Bad rows are left out.
struct ParsedSample {
  /// Beyond this many rows, further ids add nothing to what the sample tells.
  static constexpr size_t kRowsWithIds = 16384;

  ParsedSample(const pb::Input& input, const RowSample& sample);

  Schema schema;
  /// Each row's first label, with a number in its standard spelling. A missing label is empty.
  std::vector<std::string> labels;
  /// The further labels of the rows that have several, and the number of those rows.
  std::vector<std::string> more_labels;
  size_t rows_with_several_labels = 0;
  /// For each of --labels, its value in each row, spelled in the same way.
  std::vector<std::vector<std::string>> label_columns;
  /// A number for each row that rises with its place in the files.
  std::vector<uint64_t> places;
  /// How the labels 1 and 0 were written, if that was as words such as "yes".
  std::map<std::string, std::string> label_words;
  /// For each of a table's float slots, its number in each row. It is empty for other formats.
  std::vector<std::vector<double>> numbers;
  /// For each id slot of a table, a hash of its ids in each of the first kRowsWithIds rows.
  std::vector<std::vector<uint64_t>> categories;
  /// The ids of those rows with their values, in a format whose ids have values.
  std::vector<std::pair<uint64_t, float>> values;
};

}  // namespace troupe
