#pragma once

#include <functional>
#include <optional>

#include "messages/cluster.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

class Cache;
class LogTail;

/// Runs all roles in this process, with no network. The model's tables stay in memory from one job
/// to the next. Destroying it waits for its actors and their pipe commands to end. Not thread-safe.
class LoneNode {
 public:
  using Watch = std::function<bool(const pb::Status&)>;

  /// `threads` is roughly how many threads the jobs will use. A node with a `state` folder is meant
  /// for a single job. The warnings that `log` gets during a job go into the job's report.
  LoneNode(const Host& host, uint32_t threads, const std::string& state = "",
           std::shared_ptr<Cache> cache = nullptr, std::shared_ptr<LogTail> log = nullptr);
  LoneNode(const LoneNode&) = delete;
  LoneNode& operator=(const LoneNode&) = delete;
  ~LoneNode();

  /// Runs a job to its end, and throws if it fails. `watch` is called with the job's status ten
  /// times a second, on the calling thread. If `watch` returns false, the job is stopped, after a
  /// checkpoint if there is a `state` folder. If `watch` throws, the job keeps running.
  pb::Summary run(const pb::Plan& plan, const Watch& watch);
  /// Ends the job that `run` left running, if there is one. The shard keeps its tables.
  void cancel();
  /// Returns the job whose tables the shard has, even if that job failed or was cancelled.
  std::optional<pb::Job> live_job();
  /// Returns the last job, including what its scan found. The result is empty unless the shard
  /// still has the tables that the job left.
  std::optional<pb::Job> last_job();
  /// Returns the status that the status page shows. Unlike the other methods, it is thread-safe.
  pb::ClusterStatus health() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
