#include "actors/startup/embedded_node.hpp"

#include "actors/startup/running_node.hpp"
#include "runtime/clients/stderr_logs.hpp"
#include "runtime/data/cache/open_cache.hpp"
#include "runtime/host/machine.hpp"
#include "runtime/host/real_host.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe {

struct EmbeddedNode::Parts {
  RealHost machine;
  std::optional<RunningNode> node;
};

EmbeddedNode::EmbeddedNode(const NodeConfig& config) : parts_(std::make_unique<Parts>()) {
  NodeOptions options;
  options.settings = settings_of(config);
  options.security = config.security;
  if (!config.listen.empty()) options.listen = Address::parse(config.listen);
  for (std::string& path : options.settings.train) path = absolute_path(path);
  if (has_role(options.settings.info, pb::CACHE))
    options.settings.keep_cache(open_cache(config.cache, config.cache_size));
  parts_->node.emplace(parts_->machine.host, options, [&] {
    throw Error("the master at {}: its name or a route to it is not known", config.master);
  });
}

EmbeddedNode::~EmbeddedNode() = default;

std::string EmbeddedNode::address() const { return parts_->node->address().text(); }

bool EmbeddedNode::wait_for(std::chrono::milliseconds time) { return parts_->node->wait_for(time); }

}  // namespace troupe
