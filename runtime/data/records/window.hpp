#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/base/random.hpp"

namespace troupe {

/// A record that is not yet parsed: text, or packed.
struct Line {
  std::string_view text;
  /// From 1. Lines are counted from the start of the task, and RecordIO's records from the file's.
  uint64_t number;
};

/// A sum, so that a task's does not depend on how its lines were shuffled.
inline uint64_t hash_of_lines(std::span<const Line> lines) {
  uint64_t sum = 0;
  for (const Line& line : lines) sum += stable_hash(line.text);
  return sum;
}

/// Where records come from, and what it takes to parse them.
struct Origin {
  std::string path;
  /// The byte of the file at which the task's first line starts.
  uint64_t task_offset = 0;
  bool piped = false;
  bool recordio = false;
  /// The file's first line, in a format that has a header.
  std::string header = {};
  /// Of its packed records, if it has any.
  std::string description = {};
};

/// Consecutive records of a task: what is shuffled together. Any thread can make any of its
/// batches, which is how one compressed file keeps many parsers busy.
struct Window : Origin {
  /// The index in the task of this window's first batch.
  uint32_t first_batch = 0;
  size_t batch_size = 1;
  /// Whole batches, unless this is the task's last window.
  std::vector<Line> lines = {};
  /// What `lines` point into.
  std::vector<std::shared_ptr<const void>> blocks = {};
  /// How much of the file was read for it.
  uint64_t file_bytes = 0;
  /// Of its lines, if a pipe command printed them.
  uint64_t hash = 0;

  uint32_t batches() const {
    return static_cast<uint32_t>((lines.size() + batch_size - 1) / batch_size);
  }

  std::span<const Line> batch(uint32_t index) const {
    const size_t first = index * batch_size;
    return std::span(lines).subspan(first, std::min(batch_size, lines.size() - first));
  }
};

struct Batching {
  size_t batch_size;
  /// Rounded up to whole batches.
  size_t window_records;
  /// Absent for the file's own order.
  std::optional<Random> shuffle;
  /// A window holds a multiple of this many batches, unless it is the last.
  size_t together = 1;
};

/// For evaluating and predicting. It is the same for every model, so that scores repeat exactly.
inline constexpr Batching kInOrder{256, 2048, std::nullopt};

/// Gathers a task's records into windows. They depend on the records as text and on the batching,
/// so they are the same from the file, from RecordIO and from the cache. Not thread-safe.
class WindowMaker {
 public:
  /// A window stops growing at the first whole batch past this much text.
  static constexpr size_t kMaxTextBytes = size_t{64} << 20;

  explicit WindowMaker(Batching batching) : batching_(batching) {}

  /// Returns true if the window is full.
  template <class Block>
  bool add(const Line& line, size_t text_bytes, const Block& block) {
    if (blocks_.empty() || blocks_.back().get() != block.get()) blocks_.emplace_back(block);
    lines_.push_back(line);
    bytes_ += text_bytes;
    return (lines_.size() >= batching_.window_records || bytes_ >= kMaxTextBytes) &&
           lines_.size() % (batching_.batch_size * batching_.together) == 0;
  }

  /// Empty if it has no record.
  std::optional<Window> take(const Origin& origin, uint64_t file_bytes) {
    if (lines_.empty()) return std::nullopt;
    // Before the shuffle, the lines are in the order of memory.
    const uint64_t hash = origin.piped ? hash_of_lines(lines_) : 0;
    if (batching_.shuffle) batching_.shuffle->shuffle(std::span(lines_));
    Window window{origin,
                  batches_,
                  batching_.batch_size,
                  std::exchange(lines_, {}),
                  std::exchange(blocks_, {}),
                  file_bytes,
                  hash};
    bytes_ = 0;
    batches_ += window.batches();
    return window;
  }

 private:
  Batching batching_;
  std::vector<Line> lines_;
  std::vector<std::shared_ptr<const void>> blocks_;
  size_t bytes_ = 0;
  uint32_t batches_ = 0;
};

}  // namespace troupe
