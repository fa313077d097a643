#pragma once

#include <mutex>

#include "actors/startup/lone_node.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/host/real_host.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe::python {

/// Jobs that each go on from the tables of the one before, in this process or on a cluster. Jobs
/// and summaries are in Protobuf's JSON.
class Session {
 public:
  /// `master` is empty for this process.
  Session(const std::string& master, const Security& security);

  std::string train(const std::string& job);
  /// Saves to the job's output, and trains nothing.
  void save(const std::string& job, uint32_t passes, uint64_t records);

 private:
  pb::Plan plan_of(const std::string& job);
  pb::Summary run(const pb::Plan& plan);

  std::mutex mutex_;
  RealHost machine_;
  std::optional<TcpTransport> transport_;
  std::optional<MasterCaller> master_;
  std::optional<LoneNode> node_;
};

}  // namespace troupe::python
