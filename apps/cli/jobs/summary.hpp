#pragma once

#include <optional>

#include "apps/cli/flags/command.hpp"
#include "messages/plan.pb.h"

namespace troupe::cli {

/// Prints a finished job's result, as text or JSON, after any warnings about it. `restarts`
/// defaults to the number of times that the job went back to a checkpoint.
void print_summary(const Arguments& arguments, const pb::Job& job, const pb::Summary& summary,
                   std::optional<uint32_t> restarts = {});

}  // namespace troupe::cli
