#pragma once

#include <optional>
#include <span>

#include "apps/cli/flags/command.hpp"

namespace troupe::cli {

struct Invocation {
  const Command* command;
  Arguments arguments;
};

/// Sets up logging as the flags say. Empty if help or the version was printed. Throws a UsageError.
std::optional<Invocation> parse(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace troupe::cli
