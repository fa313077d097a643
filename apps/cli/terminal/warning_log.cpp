#include "apps/cli/terminal/warning_log.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "runtime/data/input/warn_once.hpp"
#include "runtime/master/cluster/log_tail.hpp"

namespace troupe::cli {
namespace {

thread_local uint64_t first_line_of_command = 0;

}  // namespace

const std::shared_ptr<LogTail>& kept_warnings() {
  static const auto kept = std::make_shared<LogTail>();
  return kept;
}

void set_log_level(const std::string& level) {
  auto& sinks = spdlog::default_logger_raw()->sinks();
  if (std::ranges::count(sinks, kept_warnings()) == 0) sinks.push_back(kept_warnings());
  kept_warnings()->set_level(spdlog::level::warn);
  sinks.front()->set_level(spdlog::level::from_str(level));
  spdlog::set_level(std::min(sinks.front()->level(), spdlog::level::warn));
}

void forget_warnings() {
  first_line_of_command = kept_warnings()->next_line();
  forget_file_warnings();
}

std::vector<std::string> logged_warnings() {
  return kept_warnings()->warnings_from(first_line_of_command);
}

}  // namespace troupe::cli
