#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "runtime/host/clock.hpp"
#include "runtime/host/stream.hpp"

namespace troupe {

struct PipeCommand {
  std::string command;
  /// The file that the command works on. It is passed as $TROUPE_FILE, and never as shell text.
  std::string path;
  /// How long the command may go without reading or printing anything.
  Seconds timeout;
  /// A request to stop makes a waiting read throw an Error.
  std::stop_token stop;
  /// The word for the command in messages, as in "the pipe command".
  std::string_view kind = "pipe";
};

/// Runs users' pipe commands. Thread-safe.
class Shell {
 public:
  virtual ~Shell() = default;
  /// Runs the command with `input` as its stdin, and returns its stdout. The source reaches its end
  /// only if the command succeeds, and throws otherwise. No process that the command started
  /// outlives the source.
  virtual std::unique_ptr<Source> pipe(PipeCommand command, std::unique_ptr<Source> input) = 0;
};

}  // namespace troupe
