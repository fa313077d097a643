#pragma once

// What train and launch share.

#include <functional>

#include "apps/cli/flags/command.hpp"
#include "messages/wire.pb.h"

namespace troupe::cli {

/// `first`, then the flags that describe a job.
Flags with_job_flags(Flags first);
/// Empty if --print-job has printed it instead.
std::optional<pb::Job> job_of(const Arguments& arguments, const Host& host,
                              const std::function<pb::Job()>& last_job = {});
void require_training_files(const pb::Job& job);
/// The folder of --state, or nothing.
std::string state_of(const Arguments& arguments, const pb::Job& job);
/// A folder, "temp", or nothing.
std::string cache_of(const Arguments& arguments, const pb::Job& job);
Flag cache_size_flag();
/// `restarts` is by default how often the job went back to a checkpoint.
void print_summary(const Arguments& arguments, const pb::Job& job, const pb::Summary& summary,
                   std::optional<uint32_t> restarts = {});

}  // namespace troupe::cli
