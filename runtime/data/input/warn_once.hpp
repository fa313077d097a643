#pragma once

#include <string>

namespace troupe {

/// Logs a warning about a file, unless the same one has been logged since `forget_file_warnings`. A
/// job reads each file several times. After 20 such warnings, it logs no more. Thread-safe.
void warn_once(const std::string& message);

/// Lets every warning be logged again. A process that runs several commands calls it for each.
void forget_file_warnings();

}  // namespace troupe
