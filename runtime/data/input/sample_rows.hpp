#pragma once

#include "runtime/data/input/split.hpp"
#include "runtime/data/records/row_sample.hpp"

namespace troupe {

/// How much `sample_rows` may read and keep.
struct SampleLimits {
  /// The most text that is read, and the most files. Both are lower if commands print the text.
  uint64_t read_bytes = 64 << 20;
  int files = 256;
  /// The most rows that are kept, and the most text.
  size_t rows = 65536;
  size_t kept_bytes = 16 << 20;
};

/// Draws a bounded sample of the rows of `files`. The sample follows from the files alone, and if
/// they are within the limits, from their records alone.
///
/// Each file gets an equal part of the text that may be read. Of a larger file, that part is spread
/// over the whole file if it is plain and local, and is otherwise its start.
RowSample sample_rows(const Host& host, const pb::Input& input, const Tasks& files,
                      SampleLimits limits = {});

}  // namespace troupe
