#pragma once

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace troupe {

/// Sends the default logger's output to stderr. spdlog's own default is stdout, where a client's
/// warnings would mix with its program's results. This runs before main, so a program can still set
/// its own default logger.
inline const bool kLogsToStderr = [] {
  spdlog::default_logger_raw()->sinks() = {std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  return true;
}();

}  // namespace troupe
