#pragma once

// This file changes a model's graph to suit what a job has learned about its data.

#include "messages/job.pb.h"

namespace troupe {

/// Gives the job's graph the loss and the width of output that its input's objective needs. If the
/// graph has `fit_to_data`, it also gets the ranges of a table's numbers, unless it has them. A
/// graph that has been fitted is left as it is. Throws a UsageError if the graph cannot be fitted.
void fit_graph_to_input(pb::Job& job);

/// Removes the layers and the table of ranges that `fit_graph_to_input` has added, if any.
void drop_added_ranges(pb::Graph& graph);

/// Returns the columns or slots of which no layer reads anything.
std::vector<std::string> unread_inputs(const pb::Job& job);

}  // namespace troupe
