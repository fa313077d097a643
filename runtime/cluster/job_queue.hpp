#pragma once

#include <deque>
#include <optional>
#include <set>

#include "messages/cluster.pb.h"

namespace troupe {

/// A master's jobs: the one that runs, those that wait, and the last few results. Each client that
/// follows a job is known by its token. Not thread-safe.
class JobQueue {
 public:
  static constexpr size_t kMaxJobs = 64;
  using Token = uint64_t;

  /// Makes the client a follower of the same job if that is here, and otherwise adds the job.
  /// Returns its result if it has ended, and either this client or none was following it. Throws if
  /// too many wait.
  std::optional<pb::Summary> submit(Token client, const pb::Plan& plan);
  /// Null if there is no job.
  const pb::Plan* first() const { return jobs_.empty() ? nullptr : &jobs_.front().plan; }
  const pb::Plan* last() const { return jobs_.empty() ? nullptr : &jobs_.back().plan; }
  size_t size() const { return jobs_.size(); }
  /// How many jobs are before the client's.
  size_t jobs_before(Token client) const;

  /// The client's connection is gone. It may come back.
  void detach(Token client) { detached_.insert(client); }
  /// Ends the first job, and returns its followers that are attached.
  std::set<Token> finish(const pb::Summary& summary);

 private:
  struct Job {
    pb::Plan plan;
    uint64_t fingerprint;
    std::set<Token> followers;
  };
  struct Result {
    pb::Summary summary;
    uint64_t fingerprint;
    std::set<Token> followers;
    bool collected;
  };

  std::deque<Job> jobs_;
  std::deque<Result> results_;
  std::set<Token> detached_;
};

}  // namespace troupe
