#include "runtime/clients/cache_connections.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/hash.hpp"
#include "runtime/data/cache/cache.hpp"

namespace troupe {

// The transport notices a dead node by itself. The limit of a minute is for a node that is alive,
// but whose disk hangs.
CacheConnections::CacheConnections(std::vector<std::string> addresses, const Security& security,
                                   std::function<void()> check)
    : wait_limit_{Seconds(60), std::move(check)},
      transport_(security, TcpTransport::kDefaultPeerTimeout, TcpTransport::Driver::kCallers) {
  for (std::string& address : addresses) {
    ids_.push_back(stable_hash(address));
    dial(connections_.emplace_back(NodeConnection{std::move(address)}));
  }
  for (size_t node = 0; node < size(); ++node) link(node, true);
}

size_t CacheConnections::node_for(std::string_view key) const {
  return cache_for(key, ids_.size(), [this](size_t node) { return ids_[node]; });
}

void CacheConnections::dial(NodeConnection& node) {
  node.link = Link::dial(transport_, Address::parse(node.address));
  node.greeting = node.link->ask<pb::CacheContent>(pb::CacheCount());
  node.dialled = clock_.now();
}

std::shared_ptr<Link> CacheConnections::link(size_t node, bool wait) {
  using namespace std::chrono_literals;
  const std::lock_guard lock(mutex_);
  NodeConnection& own = connections_[node];
  const bool broken = !own.link || (!own.greeting.valid() && own.link->has_ended());
  if (broken && !wait && clock_.now() - own.dialled < 1s) return nullptr;
  if (broken) dial(own);
  if (!own.greeting.valid()) return own.link;
  if (!wait && own.greeting.wait_for(0s) != std::future_status::ready) return nullptr;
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
