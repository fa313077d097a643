#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "runtime/host/clock.hpp"
#include "runtime/host/stream.hpp"

namespace troupe {

struct PipeCommand {
  std::string command;
  /// Reaches the command as $TROUPE_FILE, and never as shell text.
  std::string path;
  /// How long it may go without reading or printing.
  Seconds timeout;
  /// Ends a read that is waiting, with an Error.
  std::stop_token stop;
  /// What messages call it.
  std::string_view kind = "pipe";
};

/// Runs users' pipe commands. Thread-safe.
class Shell {
 public:
  virtual ~Shell() = default;
  /// What the command prints when given `input`. The source ends only if the command succeeds, and
  /// throws otherwise. No process that the command started outlives the source.
  virtual std::unique_ptr<Source> pipe(PipeCommand command, std::unique_ptr<Source> input) = 0;
};

}  // namespace troupe
