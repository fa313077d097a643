#pragma once

#include <mutex>

#include "actors/startup/lone_node.hpp"
#include "runtime/clients/master_caller.hpp"
#include "runtime/host/real_host.hpp"
#include "runtime/net/tcp_transport.hpp"

namespace troupe::python {

/// Runs a series of jobs, in this process or on a cluster, each of which can continue from the
/// tables of the one before. Jobs and summaries are passed in Protobuf's JSON form.
class Session {
 public:
  /// `master` is a cluster's HOST:PORT, or empty to run the jobs in this process.
  Session(const std::string& master, const Security& security);

  std::string train(const std::string& job);
  /// Saves the tables to the job's output without training, as a model that has been trained for
  /// `passes` passes and `records` records.
  ///
  /// A job with no output saves nothing, and instead makes the tables that a failed job left into
  /// those that the next job continues from. It throws if no failed job left any, or if their
  /// weights are not finite.
  void save(const std::string& job, uint32_t passes, uint64_t records);

 private:
  /// Returns the job whose tables the shards have, if it finished.
  std::optional<pb::Job> finished_job();
  /// Returns the job whose tables the shards have. Throws unless that job failed.
  pb::Job failed_job();
  /// `parent` is called if `job` continues from the shards' tables.
  pb::Plan plan_of(const pb::Job& job, const std::function<pb::Job()>& parent);
  pb::Plan plan_of(const pb::Job& job);
  pb::Summary run(const pb::Plan& plan);

  std::mutex mutex_;
  RealHost machine_;
  std::optional<TcpTransport> transport_;
  std::optional<MasterCaller> master_;
  std::optional<LoneNode> node_;
};

}  // namespace troupe::python
