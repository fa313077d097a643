#pragma once

#include <optional>
#include <span>

#include "apps/cli/flags/command.hpp"

namespace troupe::cli {

struct Invocation {
  const Command* command;
  Arguments arguments;
};

/// Parses the command line, and sets up logging as its flags say. Returns nothing if it has printed
/// the help or the version. Throws a UsageError if the command line is wrong.
std::optional<Invocation> parse(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace troupe::cli
