#pragma once

#include <functional>
#include <memory>

#include "apps/cli/flags/command.hpp"
#include "messages/cluster.pb.h"
#include "runtime/net/transport.hpp"

namespace troupe::cli {

/// Where a status server gets its data. The server calls these functions from its own threads, and
/// they may throw.
struct StatusSource {
  std::function<pb::ClusterStatus()> health;
  /// Decides /healthz, by throwing if something is wrong. If it is empty, `health` is called
  /// instead.
  std::function<void()> require_alive = {};
  /// If set, /metrics covers only the node at this address, so that scraping every such node counts
  /// nothing twice.
  std::string only_node = {};
};

/// Returns a source that asks the master at `master` for its status on every request.
StatusSource status_of_master(Transport& transport, const Address& master);

Flag http_flag();
/// If --http was given, serves the status page, /status.json, /metrics and /healthz for as long as
/// the result lives. The server is read-only. Throws if it cannot listen. While a browser has the
/// page open, destroying the result takes a moment, so that the page can show how the job ended.
std::shared_ptr<void> serve_status(const Arguments& arguments, StatusSource source);

}  // namespace troupe::cli
