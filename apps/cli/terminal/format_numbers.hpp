#pragma once

// Figures as people read them.

#include <cstdint>
#include <string>

#include "messages/stored.pb.h"

namespace troupe::cli {

/// "1,234,567"
std::string with_commas(uint64_t number);
/// "12.3 MiB"
std::string as_size(uint64_t bytes);
/// "1:02:03" or "2:03"
std::string as_clock(double seconds);
/// "10,617 records: loss 0.4712  auc 0.7603 ..."
std::string as_line(const pb::Scores& scores);

}  // namespace troupe::cli
