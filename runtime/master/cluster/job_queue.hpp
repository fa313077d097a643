#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>

#include "messages/cluster.pb.h"
#include "runtime/storage/ledger.hpp"

namespace troupe {

/// A master's jobs: the one that runs, those that wait, and the last few results. Jobs are numbered
/// from 1, and each client that follows one is known by its token. Not thread-safe.
class JobQueue {
 public:
  static constexpr size_t kMaxJobs = 64;
  using Token = uint64_t;

  struct Job {
    uint64_t number = 0;
    pb::Plan plan;
    /// `command` is a hash of the job's settings. `work` is a hash of the settings and of the files
    /// that they led to.
    uint64_t command = 0;
    uint64_t work = 0;
    std::set<Token> followers;
  };

  /// If `ledger` is not null, the queue starts from what that holds, and puts each change there.
  /// Without `keeps_jobs`, only results outlast a restart, and only for the clients that followed
  /// them.
  JobQueue(Ledger* ledger, bool keeps_jobs);

  /// Adds a job, or makes the client a follower of the same job if that is in the queue. If the job
  /// has ended already, it returns the result instead. That applies to a job that this client
  /// followed, and to an `uncollected_result` for which `still_holds` is true. Throws if the queue
  /// is full.
  std::optional<pb::Summary> submit(Token client, const pb::Plan& plan,
                                    const std::function<bool(const pb::Summary&)>& still_holds);
  /// Returns the result of an earlier job that is the same as `plan`, if that job succeeded while
  /// no client followed it and nobody has asked for the result since. Otherwise returns null.
  const pb::Summary* uncollected_result(const pb::Plan& plan) const;
  /// What a client is told when the queue is full.
  static std::string full_message();
  /// The unfinished jobs, in the order in which they run.
  const std::deque<Job>& jobs() const { return jobs_; }
  /// The number of jobs before the client's own, or 0 if it has no job.
  size_t place_of(Token client) const;

  /// Notes that the client's connection has ended. It may come back with the same token.
  void detach(Token client) { detached_.insert(client); }
  /// Ends the job at `place`, and returns those of its followers that are still connected.
  std::set<Token> finish(size_t place, const pb::Summary& summary);

 private:
  struct Result {
    /// The job that ended. Its plan is left empty.
    Job job;
    pb::Summary summary;
    bool collected = false;
  };

  bool is_followed(const Job& job) const;
  std::optional<pb::Summary> find_result(
      const Job& asked, Token client, const std::function<bool(const pb::Summary&)>& still_holds);
  void add(Job asked, Token client);
  /// Gives a queued stream the plan with which it has been submitted again.
  void renew_stream(Job& job, pb::Plan plan);
  void save();

  Ledger* ledger_;
  bool keeps_jobs_;
  uint64_t last_number_ = 0;
  std::deque<Job> jobs_;
  std::deque<Result> results_;
  std::set<Token> detached_;
};

}  // namespace troupe
