#pragma once

#include <string>
#include <vector>

namespace troupe {

/// Returns the patterns that braces stand for, as glob(3) does: "d{1,2}/x" gives "d1/x" and "d2/x".
/// Braces may be nested. One without a partner, or after a backslash, is an ordinary character.
/// Throws a UsageError if there would be more than 1,024 patterns.
std::vector<std::string> expand_braces(const std::string& pattern);

}  // namespace troupe
