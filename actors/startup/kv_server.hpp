#pragma once

#include <memory>
#include <string>

#include "runtime/base/error.hpp"
#include "runtime/kv/push_rule.hpp"
#include "runtime/net/security.hpp"

namespace troupe {

struct KvServerOptions {
  /// The path of DGL's ip_config.txt, and this server's id in it.
  std::string ip_config;
  uint32_t rank = 0;
  /// For the file's layouts that do not say.
  uint32_t servers_per_machine = 1;
  /// Rules of your own, for tables to name. Give every server the same.
  PushRules rules = {};
  Security security = {};
  /// A folder in which acknowledged pushes outlive the server. Server 0 must have one for any to.
  std::string state = {};
};

/// `troupe node --ip-config` inside your own program. It serves until it is destroyed.
class KvServer {
 public:
  /// Throws an Error if it cannot listen.
  explicit KvServer(const KvServerOptions& options);
  KvServer(const KvServer&) = delete;
  KvServer& operator=(const KvServer&) = delete;
  ~KvServer();

  /// Returns after a client's `shut_down`. Throws if server 0 has refused this one.
  void wait();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
