#pragma once

// This header formats numbers for people to read.

#include <cstdint>
#include <string>

#include "messages/wire.pb.h"

namespace troupe::cli {

/// Formats a number as in "1,234,567".
std::string with_commas(uint64_t number);
/// Formats a size as in "12.3 MiB".
std::string as_size(uint64_t bytes);
/// Formats a duration as in "1:02:03" or "2:03".
std::string as_clock(double seconds);
/// Formats scores as in "10,617 records: loss 0.4712  auc 0.7603 ...".
std::string as_line(const pb::Scores& scores);
/// Returns the lines that go under `as_line`, each after `indent` spaces. They have the scores of a
/// constant or of popularity, the calibration, the AUC within groups, and each label's scores.
std::string further_lines(const pb::Scores& scores, size_t indent = 9);
/// Formats staleness as in "a batch missed 1.4 updates on average, and at most 9".
std::string as_line(const pb::Staleness& staleness);

/// Why a job that is training leaves some of its threads idle.
enum class IdleThreads { kNone, kRampUp, kSyncSteps };
IdleThreads idle_threads_of(const pb::Status& job);

}  // namespace troupe::cli
