#pragma once

#include <functional>
#include <memory>

#include "apps/cli/flags/command.hpp"
#include "messages/cluster.pb.h"
#include "runtime/net/transport.hpp"

namespace troupe::cli {

/// What a status server shows. It calls the functions from its own threads, and they may throw.
struct StatusSource {
  std::function<pb::ClusterStatus()> health;
  /// For /healthz. By default, `health`.
  std::function<void()> require_alive = {};
  /// If set, /metrics has only the node at this address, so that scraping all counts nothing twice.
  std::string only_node = {};
};

StatusSource status_of_master(Transport& transport, const Address& master);

Flag http_flag();
/// If --http was given, serves the page, /status.json, /metrics and /healthz while the result
/// lives. It only ever reads. Throws if it cannot listen.
std::shared_ptr<void> serve_status(const Arguments& arguments, StatusSource source);

}  // namespace troupe::cli
