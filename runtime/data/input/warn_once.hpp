#pragma once

#include <string>

namespace troupe {

/// Logs a warning about a file, unless this process has logged the same one. A job reads each file
/// several times. After 20 such warnings, it logs no more.
void warn_once(const std::string& message);

}  // namespace troupe
