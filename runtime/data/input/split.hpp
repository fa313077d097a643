#pragma once

#include <string>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

using Paths = google::protobuf::RepeatedPtrField<std::string>;
using Tasks = google::protobuf::RepeatedPtrField<pb::Task>;

/// How large a task may be.
struct TaskSize {
  uint64_t bytes = 0;
  /// A RecordIO file is cut into tasks of this many chunks. If it is 0, RecordIO files are also cut
  /// by `bytes`.
  uint32_t chunks = 0;

  static TaskSize of(const pb::Job& job) { return {job.task_bytes(), job.task_chunks()}; }
};

/// Cuts the files at `paths` into tasks that can be read any number of times. The tasks' boundaries
/// depend only on the arguments and the files. Empty files are skipped with a warning. Throws if
/// all the files are empty.
Tasks split_into_tasks(const Host& host, const pb::Input& input, const Paths& paths,
                       TaskSize limit);

/// Whether to warn about files that are skipped or listed twice. A job lists its files several
/// times, and should warn only once.
enum class Listing : uint8_t { kWithWarnings, kQuiet };

/// Returns one task for each file or stream at `paths`, to be read once from start to end.
Tasks whole_files(Disk& disk, const Paths& paths, Listing listing = Listing::kWithWarnings);
/// Returns one task for each file or stream at `paths`. A path that does not exist locally is
/// looked for in the input's remote storage, if it has one.
Tasks whole_files(const Host& host, const pb::Input& input, const Paths& paths,
                  Listing listing = Listing::kWithWarnings);

/// Cuts a RecordIO file into tasks, and appends them to `tasks`. A task has up to `chunks` chunks.
/// If `chunks` is 0, it has as many as fit in `bytes`, and at least one.
void split_chunks(Disk& disk, pb::Task file, uint32_t chunks, uint64_t bytes, Tasks& tasks);

}  // namespace troupe
