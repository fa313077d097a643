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
    /// Hashes of what the user asked for, and of that with the files that it came to.
    uint64_t command = 0;
    uint64_t work = 0;
    std::set<Token> followers;
  };

  /// With a `ledger` it takes up what that holds, and puts each change there. Unless it
  /// `keeps_jobs`, only results are kept, and only for the clients that followed them.
  JobQueue(Ledger* ledger, bool keeps_jobs);

  /// Makes the client a follower of the same job if that is here, and otherwise adds the job.
  /// Returns the result of one that this client followed, or that ended well with nobody following
  /// and `still_holds`. Throws if too many wait.
  std::optional<pb::Summary> submit(Token client, const pb::Plan& plan,
                                    const std::function<bool(const pb::Summary&)>& still_holds);
  /// In the order that they run.
  const std::deque<Job>& jobs() const { return jobs_; }
  /// How many jobs are before the client's, or 0 if it has none.
  size_t place_of(Token client) const;

  /// The client's connection is gone. It may come back.
  void detach(Token client) { detached_.insert(client); }
  /// Ends the job at `place`, and returns its followers that are attached.
  std::set<Token> finish(size_t place, const pb::Summary& summary);

 private:
  struct Result {
    /// Without its plan.
    Job job;
    pb::Summary summary;
    bool collected = false;
  };

  bool is_followed(const Job& job) const;
  std::optional<pb::Summary> find_result(
      const Job& asked, Token client, const std::function<bool(const pb::Summary&)>& still_holds);
  void add(Job asked, Token client);
  void save();

  Ledger* ledger_;
  bool keeps_jobs_;
  uint64_t last_number_ = 0;
  std::deque<Job> jobs_;
  std::deque<Result> results_;
  std::set<Token> detached_;
};

}  // namespace troupe
