#pragma once

// This file has the steps of resolving a job that concern users, items and histories.

#include "runtime/job/describe_input.hpp"

namespace troupe {

/// Fills in the names of the user and item columns where the graph needs them, and whether troupe
/// builds the histories. Throws a UsageError for a flag that does not suit the graph.
void settle_roles(pb::Job& job);

/// Warns if the items in the sample's histories are not those of its item column.
void warn_of_foreign_histories(const pb::Input& input, const RowSample& sample);

/// Suits the default passes and batch size of a model that ranks items to the size of its data.
/// `given` is the job without its model's defaults.
void suit_to_events(const RowSample& sample, const pb::Job& given, pb::Job& job);

}  // namespace troupe
