#pragma once

// This folder turns what a user asked for, in flags and files, into a plan that the master can run.
// resolve_job completes and validates a job, and make_plan cuts its input into tasks. A resolved
// job is self-contained: it no longer needs its graph file or its feed file. Whatever can be known
// to be wrong is reported here, before any training starts.

#include <functional>
#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// A placeholder for the model's name, for commands that train no model. It resolves to the usual
/// model for the input's format.
inline constexpr const char* kUsualModel = "@usual";

/// Overwrites the fields of `base` with those that are set in `top`. Lists are replaced, not
/// concatenated.
void overlay(pb::Job& base, const pb::Job& top);

/// Returns a self-contained, validated job. It reads the graph and the feed into the job, and fills
/// in what the job inherits from `init_from` and from the model's defaults. `settings` are the
/// KEY=VALUE arguments of --set, and override everything else. If the job has `from_last_job`,
/// `last_job` is called to get the job that it continues. Resolving a resolved job changes nothing.
pb::Job resolve_job(const Host& host, pb::Job asked, const std::vector<std::string>& settings = {},
                    const std::function<pb::Job()>& last_job = {});

}  // namespace troupe
