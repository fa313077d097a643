#include "apps/cli/terminal/warning_log.hpp"

#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>

namespace troupe::cli {
namespace {

const std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt>& kept_warnings() {
  static const auto kept = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(100);
  return kept;
}

thread_local spdlog::log_clock::time_point command_began;

}  // namespace

void set_log_level(const std::string& level) {
  auto& sinks = spdlog::default_logger_raw()->sinks();
  if (std::ranges::count(sinks, kept_warnings()) == 0) sinks.push_back(kept_warnings());
  kept_warnings()->set_level(spdlog::level::warn);
  sinks.front()->set_level(spdlog::level::from_str(level));
  spdlog::set_level(std::min(sinks.front()->level(), spdlog::level::warn));
}

void forget_warnings() { command_began = spdlog::log_clock::now(); }

std::vector<std::string> logged_warnings() {
  std::vector<std::string> warnings;
  for (const auto& line : kept_warnings()->last_raw()) {
    if (line.time >= command_began) warnings.emplace_back(line.payload.data(), line.payload.size());
  }
  return warnings;
}

}  // namespace troupe::cli
