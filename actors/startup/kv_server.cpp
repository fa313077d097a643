#include "actors/startup/kv_server.hpp"

#include "actors/startup/running_node.hpp"
#include "runtime/clients/stderr_logs.hpp"
#include "runtime/host/real_host.hpp"

namespace troupe {

struct KvServer::Parts {
  RealHost machine;
  std::optional<RunningNode> node;
};

KvServer::KvServer(const KvServerOptions& options) : parts_(std::make_unique<Parts>()) {
  NodeOptions node;
  node.settings.push_rules = options.rules;
  node.settings.state = options.state;
  node.security = options.security;
  node.serve_as(
      read_ip_config(parts_->machine.disk, options.ip_config, options.servers_per_machine),
      options.rank);
  parts_->node.emplace(parts_->machine.host, node, [] {});
}

KvServer::~KvServer() = default;

void KvServer::wait() {
  while (!parts_->node->wait_for(std::chrono::hours(1))) {
  }
}

}  // namespace troupe
