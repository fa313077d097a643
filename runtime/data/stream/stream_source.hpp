#pragma once

// This folder finds the new input of a job that trains on a stream: the files that arrive in
// folders, or the messages of a Kafka topic. A source only says which tasks are new. The master
// writes them to its ledger, and feeders read them as they read any task.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/data/input/split.hpp"

namespace troupe {

/// How much input one round may take.
struct RoundLimit {
  /// If this is 0, a poll only looks at the source, and takes nothing.
  uint32_t tasks = 0;
  uint64_t bytes = 0;
  /// A round may exceed `bytes` until it has this many tasks.
  uint32_t least_tasks = 1;
};

/// What one poll of a source has found.
struct StreamNews {
  /// The tasks of the next round. A file is never divided between rounds, so one large file can
  /// exceed the limit.
  Tasks tasks;
  /// The marks to put in the ledger together with the round. There may be some without any task.
  std::vector<pb::StreamMark> marks;
  /// The names of the marks to erase. None of them is also in `marks`.
  std::vector<std::string> forgotten;
  /// When the source first saw the oldest input in `tasks`, and the oldest that is still waiting.
  std::optional<Time> oldest_taken;
  std::optional<Time> oldest_waiting;
  /// The input that has not been taken, including files that may still be being written.
  uint64_t waiting_files = 0;
  uint64_t waiting_bytes = 0;
  uint64_t waiting_offsets = 0;
  /// These two count what has happened since the last poll.
  uint64_t changed_files = 0;
  uint64_t lost_offsets = 0;
  /// Whether a spool has its end marker, and this poll found nothing to take or to wait for.
  bool ended = false;
  /// If this is not empty, it is the reason why the job must fail.
  std::string fatal;
};

/// Where a stream's input comes from. Not thread-safe.
class StreamSource {
 public:
  virtual ~StreamSource() = default;

  /// Looks for new input, and takes up to `limit` of it. It waits for about 10 seconds at most. If
  /// it throws, it has taken nothing.
  virtual StreamNews poll(RoundLimit limit) = 0;
  /// Says that no recovery can need `round` again. It may be repeated, and should be if it throws.
  virtual void release(const pb::StreamRound& round) = 0;
};

/// The file that says that nothing more will arrive in a spool, which is a folder that holds a copy
/// of stdin.
constexpr std::string_view kSpoolEndMarker = "_END";

/// Returns the source that `job.train()` names: one kafka:// URL, or folders and globs. It takes
/// nothing that `marks` cover. `state` is the job's state folder, and may be empty. This function
/// does no I/O.
std::unique_ptr<StreamSource> make_stream_source(const Host& host, const pb::Job& job,
                                                 const std::string& state,
                                                 std::vector<pb::StreamMark> marks);

}  // namespace troupe
