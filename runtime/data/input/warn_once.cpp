#include "runtime/data/input/warn_once.hpp"

#include <spdlog/spdlog.h>

#include <mutex>
#include <set>

namespace troupe {
namespace {

struct GivenWarnings {
  std::mutex mutex;
  std::set<std::string> messages;
};

GivenWarnings& given_warnings() {
  static GivenWarnings given;
  return given;
}

}  // namespace

void warn_once(const std::string& message) {
  constexpr size_t kMaxWarnings = 20;
  GivenWarnings& given = given_warnings();
  const std::lock_guard lock(given.mutex);
  if (given.messages.size() < kMaxWarnings && given.messages.insert(message).second)
    spdlog::warn(message);
}

void forget_file_warnings() {
  GivenWarnings& given = given_warnings();
  const std::lock_guard lock(given.mutex);
  given.messages.clear();
}

}  // namespace troupe
