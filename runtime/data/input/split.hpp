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
  uint64_t bytes;
  /// A RecordIO file is cut into tasks of this many chunks. If it is 0, `bytes` decides there too.
  uint32_t chunks = 0;

  static TaskSize of(const pb::Job& job) { return {job.task_bytes(), job.task_chunks()}; }
};

/// Cuts the files at `paths` into tasks that can be read again and again. Their boundaries depend
/// on the arguments and the files alone. Warns of empty files; throws if nothing else is there.
Tasks split_into_tasks(const Host& host, const pb::Input& input, const Paths& paths,
                       TaskSize limit);

/// One task for each file or stream at `paths`, for reading once from start to end.
Tasks whole_files(Disk& disk, const Paths& paths);
/// The same, but a path that is not there is looked for in the input's storage, if it has one.
Tasks whole_files(const Host& host, const pb::Input& input, const Paths& paths);

/// Adds a RecordIO file as tasks of so many `chunks`, or if that is 0, of up to `bytes`.
void split_chunks(Disk& disk, pb::Task file, uint32_t chunks, uint64_t bytes, Tasks& tasks);

}  // namespace troupe
