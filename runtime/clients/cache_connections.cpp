#include "runtime/clients/cache_connections.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/hash.hpp"
#include "runtime/data/cache/cache.hpp"

namespace troupe {

// The minute is for a node that is alive, but whose disk does not answer.
CacheLines::CacheLines(std::vector<std::string> addresses, const Security& security,
                       std::function<void()> check)
    : patience_{Seconds(60), std::move(check)},
      transport_(security, TcpTransport::kDefaultPatience, TcpTransport::Driver::kCallers) {
  for (std::string& address : addresses) {
    ids_.push_back(stable_hash(address));
    dial(lines_.emplace_back(Line{std::move(address)}));
  }
  for (size_t line = 0; line < size(); ++line) link(line, true);
}

size_t CacheLines::line_for(std::string_view key) const {
  return cache_for(key, ids_.size(), [this](size_t line) { return ids_[line]; });
}

void CacheLines::dial(Line& line) {
  line.link = Link::dial(transport_, Address::parse(line.address));
  line.greeting = line.link->ask<pb::CacheContent>(pb::CacheCount());
  line.dialled = clock_.now();
}

std::shared_ptr<Link> CacheLines::link(size_t line, bool patient) {
  using namespace std::chrono_literals;
  const std::lock_guard lock(mutex_);
  Line& own = lines_[line];
  const bool broken = !own.link || (!own.greeting.valid() && own.link->has_ended());
  if (broken && !patient && clock_.now() - own.dialled < 1s) return nullptr;
  if (broken) dial(own);
  if (!own.greeting.valid()) return own.link;
  if (!patient && own.greeting.wait_for(0s) != std::future_status::ready) return nullptr;
  try {
    await(std::move(own.greeting));
    own.is_up = true;
  } catch (const Error& error) {
    if (std::exchange(own.is_up, false)) {
      spdlog::warn("the cache at {} is down, so its keys are misses: {}", own.address,
                   error.what());
    }
    std::exchange(own.link, nullptr)->connection().close();
  }
  return own.link;
}

}  // namespace troupe
