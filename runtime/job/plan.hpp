#pragma once

#include "messages/wire.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// Cuts a resolved job's input into tasks. Throws for whatever can be known to be wrong before any
/// record is trained: missing, unreadable or empty input, and a graph that does not fit it.
pb::Plan make_plan(const Host& host, const pb::Job& job);

}  // namespace troupe
