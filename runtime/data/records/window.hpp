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

/// A record that has not been parsed yet. It is either text or a packed record.
struct Line {
  std::string_view text;
  /// The line's number, starting at 1. Lines of text are counted from the start of the task, and
  /// RecordIO records from the start of the file.
  uint64_t number = 0;
};

/// Returns the sum of the lines' hashes. Because it is a sum, a task's hash does not depend on how
/// its lines were shuffled.
inline uint64_t hash_of_lines(std::span<const Line> lines) {
  uint64_t sum = 0;
  for (const Line& line : lines) sum += stable_hash(line.text);
  return sum;
}

/// The file that some records come from, and what a parser needs to know about it.
struct Origin {
  std::string path;
  /// The byte offset in the file at which the task's first line starts.
  uint64_t task_offset = 0;
  bool piped = false;
  bool recordio = false;
  /// The file's first line, in a format that has a header.
  std::string header = {};
  /// The description that the packed records were made with, or empty if the records are text. See
  /// describe_records.
  std::string description = {};
};

/// Consecutive records of a task, which are shuffled together. Any thread can parse any batch of a
/// window, which is how one compressed file keeps many parsers busy.
struct Window : Origin {
  /// The index in the task of this window's first batch.
  uint32_t first_batch = 0;
  size_t batch_size = 1;
  /// The records. They fill a whole number of batches, unless this is the task's last window.
  std::vector<Line> lines = {};
  /// The buffers that `lines` point into, which the window keeps alive.
  std::vector<std::shared_ptr<const void>> blocks = {};
  /// The number of bytes of the file that were read for this window.
  uint64_t file_bytes = 0;
  /// The hash of `lines` if a pipe command printed them, and otherwise 0.
  uint64_t hash = 0;
  /// The size of the records as text, even if they are packed.
  size_t text_bytes = 0;

  uint32_t batches() const {
    return static_cast<uint32_t>((lines.size() + batch_size - 1) / batch_size);
  }

  std::span<const Line> batch(uint32_t index) const {
    const size_t first = index * batch_size;
    return std::span(lines).subspan(first, std::min(batch_size, lines.size() - first));
  }
};

/// How a task's records are grouped into windows and batches.
struct Batching {
  size_t batch_size;
  /// The number of records in a window, before it is rounded up to whole batches.
  size_t window_records;
  /// The generator that shuffles each window. Without one, records stay in the file's order.
  std::optional<Random> shuffle;
  /// Every window but a task's last holds a multiple of this many batches.
  size_t together = 1;
};

/// The batching for everything that reads in the file's order, such as evaluating and predicting.
/// It is the same for every model, so that scores repeat exactly.
inline constexpr Batching kInOrder{256, 2048, std::nullopt};

/// Gathers a task's records into windows. The windows depend only on the records' original text and
/// on the batching, so they are the same whether the records come from a text file, from RecordIO
/// or from the cache. Not thread-safe.
class WindowMaker {
 public:
  /// A window that has this much text ends at the next batch boundary that its Batching allows.
  static constexpr size_t kMaxTextBytes = size_t{64} << 20;

  explicit WindowMaker(Batching batching) : batching_(batching) {}

  /// Adds a line, and keeps `block`, the buffer that it points into, alive. `text_bytes` is the
  /// size of the record as text. Returns true if the window is now full.
  template <class Block>
  bool add(const Line& line, size_t text_bytes, const Block& block) {
    if (blocks_.empty() || blocks_.back().get() != block.get()) blocks_.emplace_back(block);
    lines_.push_back(line);
    bytes_ += text_bytes;
    return (lines_.size() >= batching_.window_records || bytes_ >= kMaxTextBytes) &&
           lines_.size() % (batching_.batch_size * batching_.together) == 0;
  }

  bool is_empty() const { return lines_.empty(); }

  /// Returns the current window and starts a new one. Returns nothing if the window has no records.
  std::optional<Window> take(const Origin& origin, uint64_t file_bytes) {
    if (lines_.empty()) return std::nullopt;
    // Hashing is faster before the shuffle, while the lines are still in their order in memory.
    const uint64_t hash = origin.piped ? hash_of_lines(lines_) : 0;
    if (batching_.shuffle) batching_.shuffle->shuffle(std::span(lines_));
    Window window{origin,
                  batches_,
                  batching_.batch_size,
                  std::exchange(lines_, {}),
                  std::exchange(blocks_, {}),
                  file_bytes,
                  hash,
                  std::exchange(bytes_, 0)};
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
