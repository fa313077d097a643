#pragma once

#include <thread>

#include "runtime/host/clock.hpp"
#include "runtime/kv/kv_connection.hpp"

namespace troupe {

/// Reconnects a key-value client's broken connections. On a thread of its own, it asks the master
/// where their servers are now. It gives up on a connection after `wait_limit`, and on all of them
/// when it is destroyed.
class KvReconnector {
 public:
  KvReconnector(Transport& transport, Address master,
                std::vector<std::shared_ptr<KvConnection>> connections, Seconds wait_limit);
  KvReconnector(const KvReconnector&) = delete;
  KvReconnector& operator=(const KvReconnector&) = delete;
  ~KvReconnector();

 private:
  void run(const std::stop_token& stop);
  bool any_is_broken() const;
  void reconnect(const std::stop_token& stop, Time deadline);

  Transport& transport_;
  Address master_;
  std::vector<std::shared_ptr<KvConnection>> connections_;
  Seconds wait_limit_;
  SteadyClock clock_;
  std::jthread thread_;
};

}  // namespace troupe
