#pragma once

// This file connects a job to its scan: it derives the scan's settings from the job, and writes the
// findings back into the job.

#include "runtime/data/scan/scan.hpp"

namespace troupe {

ScanSettings scan_settings_of(const pb::Job& job);

/// Writes what `scanner` has found into the job's input and dictionary. See Scanner::freeze.
void apply_findings(Scanner& scanner, pb::Job& job);

/// Scans `tasks` on this thread, and returns the job's input with the findings in it.
pb::Input scanned_input(const Host& host, pb::Job job, const Tasks& tasks);

}  // namespace troupe
