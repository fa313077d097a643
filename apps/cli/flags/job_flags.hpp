#pragma once

// This header holds the flags that `train` and `launch` have in common.

#include <functional>

#include "apps/cli/flags/command.hpp"
#include "messages/wire.pb.h"

namespace troupe::cli {

/// Returns `first` followed by the flags that describe a job, including the input flags.
Flags with_job_flags(Flags first);
/// Returns the job that --job and the other flags describe, before --set is applied.
pb::Job asked_job(const Arguments& arguments, Disk& disk);
/// Resolves the job that `asked_job` has returned. With --print-job it prints the job and returns
/// nothing. `last_job` is given for a job that goes to a cluster, and fetches the job that
/// --continue would continue from.
std::optional<pb::Job> job_of(const Arguments& arguments, const Host& host, pb::Job asked,
                              const std::function<pb::Job()>& last_job = {});
/// Prints a resolved job, as --print-job does.
void print_job(const Arguments& arguments, pb::Job job);
void require_training_files(const pb::Job& job);
/// Returns the folder of --state, or an empty string if the flag was not given.
std::string state_of(const Arguments& arguments, const pb::Job& job);
/// Returns where a job without --master keeps its cache: a folder, "temp", or an empty string for
/// no cache.
std::string cache_of(const Arguments& arguments, const pb::Job& job);
Flag cache_size_flag();

}  // namespace troupe::cli
