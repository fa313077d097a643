#pragma once

#include <functional>

#include "apps/cli/flags/command.hpp"

namespace troupe::cli {

/// Maps the name of a flag, such as "--passes" or "MODEL", to its values. A switch has no values.
using GivenFlags = std::map<std::string, std::vector<std::string>>;

/// Checks `given` against the flags of `command`. Throws a UsageError where the command line would.
Arguments arguments_of(const Command& command, const GivenFlags& given);

/// Runs a command inside another program, and returns what it prints. `check` is called wherever
/// the command would look for Ctrl-C. An exception from `check` stops the command, and is thrown
/// again here.
std::string run_embedded(const std::string& command, const GivenFlags& given,
                         std::function<void()> check);

}  // namespace troupe::cli
