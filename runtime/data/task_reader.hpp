#pragma once

#include <optional>
#include <stop_token>

#include "messages/wire.pb.h"
#include "runtime/data/format.hpp"
#include "runtime/data/window.hpp"
#include "runtime/host/host.hpp"
#include "runtime/random.hpp"

namespace troupe {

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

/// Reads one task as windows: opens, decompresses, pipes, finds the records and shuffles them.
/// The windows depend only on the bytes and on `batching`. Not thread-safe.
class TaskReader {
 public:
  /// A window stops growing at the first whole batch past this size.
  static constexpr size_t kMaxWindowBytes = size_t{64} << 20;

  TaskReader(const Host& host, const pb::Input& input, pb::Task task, Labels labels,
             Batching batching, std::stop_token stop = {});

  /// Empty at the end of the task. The last window comes only once the file or the pipe command is
  /// known to have ended well.
  std::optional<Window> next();

 private:
  std::unique_ptr<Source> open(const Host& host, const pb::Input& input);
  std::optional<Line> next_record();

  pb::Task task_;
  Batching batching_;
  std::stop_token stop_;
  std::unique_ptr<Parser> parser_;
  bool piped_;
  /// One byte early, to see whether a line starts at the task's first byte.
  uint64_t start_;
  std::shared_ptr<uint64_t> unbooked_bytes_ = std::make_shared<uint64_t>(0);
  LineReader lines_;
  uint64_t task_offset_ = 0;
  uint64_t line_number_ = 0;
  uint32_t batches_ = 0;
};

/// A window of just the first record. Empty if there is none.
std::optional<Window> first_record(const Host& host, const pb::Input& input, const pb::Task& task);

}  // namespace troupe
