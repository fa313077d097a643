#pragma once

// A job that trains on a stream may have no records when it starts or resumes. So it is resolved in
// two steps. The first gives a request, which needs no records, and is enough to recognise a job
// that can be resumed. Only a new job takes the second step, in resolve_stream.hpp.

#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// Whether a job has --watch or reads a Kafka topic. Throws if it has neither, but has settings
/// that only a stream can have.
bool asks_for_stream(const pb::Job& asked);

/// Returns `asked` with the arguments of --set, a stream's defaults and the hash of the request.
/// The paths of local sources are made absolute, unless the job is spooled. Throws a UsageError for
/// a setting that a stream cannot have.
pb::Job stream_request(const Host& host, pb::Job asked, const std::vector<std::string>& settings);

/// Returns the request's input, with what it inherits from the model that it starts from.
pb::Input known_input(Disk& disk, const pb::Job& request);

/// Returns the job with which `request` resumes the stream `stored`.
pb::Job resumed_stream(const pb::Job& stored, const pb::Job& request);

}  // namespace troupe
