#pragma once

#include <functional>
#include <optional>

#include "apps/cli/flags/command.hpp"

namespace troupe::cli {

/// Maps the name of a flag, such as "--passes" or "MODEL", to its values. A switch has no values.
using GivenFlags = std::map<std::string, std::vector<std::string>>;

/// Returns the command called `name`. Throws a UsageError if there is none.
Command find_command(const std::string& name);

/// Checks `given` against the flags of `command`. Throws a UsageError where the command line would.
Arguments arguments_of(const Command& command, const GivenFlags& given);

/// Runs a command inside another program, and returns what it prints. `check` and `bar_columns`
/// are those of `EmbeddedTerminal::run`.
std::string run_embedded(const std::string& command, const GivenFlags& given,
                         std::function<void()> check, std::optional<size_t> bar_columns = {});

}  // namespace troupe::cli
