#pragma once

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// Appends to the job's input the columns of its training files that `parent`, the job that trained
/// its starting model, has never seen. Their kinds and scales are found as for a new model. Call it
/// before `describe_input`, which would refuse a flag that names such a column.
///
/// It reads only the first rows, unless those have a new column or the job has a flag such as
/// --categorical. If the graph cannot grow, it warns and leaves the columns out.
void add_new_columns(const Host& host, pb::Job& job, const pb::Job& parent);

}  // namespace troupe
