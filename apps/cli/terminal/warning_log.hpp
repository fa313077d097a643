#pragma once

// This file keeps the warnings that a command logs, so that its JSON result can repeat them.

#include <memory>
#include <string>
#include <vector>

namespace troupe {
class LogTail;
}  // namespace troupe

namespace troupe::cli {

/// Makes the default logger keep its warnings, and show on its first sink the lines from `level`
/// up. Warnings are kept whatever that level is. Call it again if the logger is replaced.
void set_log_level(const std::string& level);

/// Returns the log in which the warnings are kept.
const std::shared_ptr<LogTail>& kept_warnings();

/// Starts a new list of warnings for the command that this thread runs.
void forget_warnings();
/// Returns the last 100 warnings that the process has logged since `forget_warnings`.
std::vector<std::string> logged_warnings();

}  // namespace troupe::cli
