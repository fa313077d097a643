#include "runtime/data/input/warn_once.hpp"

#include <spdlog/spdlog.h>

#include <mutex>
#include <set>

namespace troupe {

void warn_once(const std::string& message) {
  constexpr size_t kMaxWarnings = 20;
  static std::mutex mutex;
  static std::set<std::string> given;
  const std::lock_guard lock(mutex);
  if (given.size() < kMaxWarnings && given.insert(message).second) spdlog::warn(message);
}

}  // namespace troupe
