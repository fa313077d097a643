#pragma once

#include "messages/wire.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// Cuts a resolved job's input into tasks. Throws for any problem that can be found before training
/// starts: input that is missing, unreadable or empty, or a graph that does not fit the input.
/// A job that builds histories writes them into `work_folder`, which its nodes must be able to
/// read. The plan of a stream has no training tasks, because the master finds those.
pb::Plan make_plan(const Host& host, const pb::Job& job, const std::string& work_folder = "");

}  // namespace troupe
