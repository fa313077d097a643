#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "runtime/data/line_reader.hpp"
#include "runtime/hash.hpp"

namespace troupe {

struct Line {
  std::string_view text;
  /// From 1, counted from the start of the task.
  uint64_t number;
};

/// Consecutive records of a task as unparsed lines: what is shuffled together. Any thread can make
/// any of its batches, which is how one compressed file keeps many parsers busy.
struct Window {
  std::string path;
  /// The byte of the file at which the task's first line starts.
  uint64_t task_offset = 0;
  bool piped = false;
  /// The index in the task of this window's first batch.
  uint32_t first_batch = 0;
  size_t batch_size = 1;
  /// Whole batches, unless this is the task's last window.
  std::vector<Line> lines;
  /// What `lines` point into.
  std::vector<LineReader::Block> blocks;
  /// How much of the file was read for it.
  uint64_t file_bytes = 0;

  uint32_t batches() const {
    return static_cast<uint32_t>((lines.size() + batch_size - 1) / batch_size);
  }

  std::span<const Line> batch(uint32_t index) const {
    const size_t first = index * batch_size;
    return std::span(lines).subspan(first, std::min(batch_size, lines.size() - first));
  }

  /// Of a batch's lines. The sum over a task does not depend on how they were shuffled.
  uint64_t hash(uint32_t index) const {
    uint64_t sum = 0;
    for (const Line& line : batch(index)) sum += stable_hash(line.text);
    return sum;
  }
};

}  // namespace troupe
