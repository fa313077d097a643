#pragma once

#include <array>
#include <deque>

#include "messages/cluster.pb.h"
#include "runtime/host/clock.hpp"

namespace troupe {

/// The jobs that have ended since the master started. They are only shown to people, and no
/// decision depends on them. Not thread-safe.
class RecentJobs {
 public:
  /// This many jobs are kept. Older ones are only counted.
  static constexpr size_t kMaxKept = 10;

  explicit RecentJobs(const Clock& clock) : clock_(clock) {}

  void add(pb::EndedJob job) {
    ++counts_.at(static_cast<size_t>(job.outcome()));
    if (jobs_.size() == kMaxKept) jobs_.pop_back();
    jobs_.emplace_front(std::move(job), clock_.now());
  }

  void describe(pb::ClusterStatus& status) const {
    for (const auto& [job, ended] : jobs_) {
      (*status.add_recent_jobs() = job).set_seconds_ago(Seconds(clock_.now() - ended).count());
    }
    status.set_jobs_finished(counts_[pb::EndedJob::FINISHED]);
    status.set_jobs_failed(counts_[pb::EndedJob::FAILED]);
    status.set_jobs_cancelled(counts_[pb::EndedJob::CANCELLED]);
  }

 private:
  const Clock& clock_;
  /// Each job with the time at which it ended, newest first.
  std::deque<std::pair<pb::EndedJob, Time>> jobs_;
  std::array<uint64_t, pb::EndedJob::Outcome_ARRAYSIZE> counts_{};
};

}  // namespace troupe
