#pragma once

#include <string>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

using Paths = google::protobuf::RepeatedPtrField<std::string>;
using Tasks = google::protobuf::RepeatedPtrField<pb::Task>;

/// Cuts the files at `paths` into tasks that can be read again and again. Their boundaries depend
/// on the files and the job alone. Warns of empty files; throws if nothing else is there.
Tasks split_into_tasks(const Host& host, const pb::Job& job, const Paths& paths);

/// One task for each file or stream at `paths`, for reading once from start to end.
Tasks whole_files(Disk& disk, const Paths& paths);

}  // namespace troupe
