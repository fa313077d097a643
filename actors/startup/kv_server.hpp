#pragma once

#include <memory>
#include <string>

#include "runtime/base/error.hpp"
#include "runtime/kv/push_rule.hpp"
#include "runtime/net/security.hpp"

namespace troupe {

struct KvServerOptions {
  /// The path of DGL's ip_config.txt.
  std::string ip_config;
  /// This server's id in that file, counted from 0.
  uint32_t rank = 0;
  /// The number of servers on each machine, if the file's layout does not give it.
  uint32_t servers_per_machine = 1;
  /// Your own update rules, which tables refer to by name. Give every server the same rules.
  PushRules rules = {};
  Security security = {};
  /// A folder that keeps acknowledged pushes, so that they survive the server. No server keeps
  /// anything unless server 0 has such a folder.
  std::string state = {};
};

/// Runs `troupe node --ip-config` inside your own program. It serves until it is destroyed.
class KvServer {
 public:
  /// Starts the server. Throws an Error if it cannot listen.
  explicit KvServer(const KvServerOptions& options);
  KvServer(const KvServer&) = delete;
  KvServer& operator=(const KvServer&) = delete;
  ~KvServer();

  /// Blocks until a client has called `shut_down`. Throws if server 0 has refused this server.
  void wait();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
