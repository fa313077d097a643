#pragma once

#include "runtime/job/describe_input.hpp"

namespace troupe {

/// Completes the input of a new model from a sample of its training data: the objective and the
/// classes, the distributions of its numbers and values, and the kinds of the doubtful columns. If
/// the rows are sorted by label, it widens the window in which they are shuffled. It logs what it
/// decided, warns of suspect columns, and leaves what the job has already set.
void learn_input(pb::Job& job, TrainingSample& sample);

}  // namespace troupe
