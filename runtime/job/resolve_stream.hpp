#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// Waits for the first records of a new stream, and returns its resolved job, which needs no scan.
/// `request` comes from `stream_request`, with the same `settings`. Returns nothing if the stream
/// ends, or is idle for too long, before its first record.
std::optional<pb::Job> resolve_stream(const Host& host, const pb::Job& request,
                                      const std::vector<std::string>& settings,
                                      const std::string& state);

}  // namespace troupe
