#pragma once

// This file has the steps of resolving a job that look at its first rows to settle how they are
// written, in the formats that are not tables.

#include "runtime/job/describe_input.hpp"

namespace troupe {

/// Settles what only a new model may choose, because it decides the ids: the delimiter and order of
/// triples, and what a single letter means in --ignore. A CSV file of triples for a model of
/// knowledge graphs becomes the format `triples`. It warns of triples that seem to be misread.
void settle_syntax(const Host& host, pb::Job& job);

/// Warns of each of the `patterns` from --ignore that matches nothing in the job's first rows. A
/// table refuses such a pattern when it is described.
void warn_of_idle_ignore(const Host& host, const pb::Job& job, const Paths& patterns);

}  // namespace troupe
