#include "runtime/cluster/job_queue.hpp"

#include <algorithm>

#include "runtime/error.hpp"
#include "runtime/hash.hpp"

namespace troupe {
namespace {

/// When its client comes back, a job that goes on from another may be resolved against itself. So
/// what running it fills in does not count.
uint64_t fingerprint_of(pb::Plan plan) {
  pb::Job& job = *plan.mutable_job();
  if (job.from_last_job() || job.has_init_from()) {
    job.clear_partitions();
    job.mutable_input()->clear_classes();
  }
  return stable_hash(plan.SerializeAsString());
}

}  // namespace

std::optional<pb::Summary> JobQueue::submit(Token client, const pb::Plan& plan) {
  const uint64_t fingerprint = fingerprint_of(plan);
  detached_.erase(client);
  for (Result& result : results_) {
    const bool waits_for_it = result.fingerprint == fingerprint && !result.collected;
    if (!waits_for_it && !result.followers.contains(client)) continue;
    result.collected = true;
    result.followers.insert(client);
    return result.summary;
  }
  const auto same = std::ranges::find(jobs_, fingerprint, &Job::fingerprint);
  if (same != jobs_.end()) {
    same->followers.insert(client);
  } else if (jobs_.size() < kMaxJobs) {
    jobs_.push_back({plan, fingerprint, {client}});
  } else {
    throw Error("{} jobs are waiting on this cluster\n  submit it when one has ended", kMaxJobs);
  }
  return std::nullopt;
}

size_t JobQueue::jobs_before(Token client) const {
  const auto job =
      std::ranges::find_if(jobs_, [&](const Job& some) { return some.followers.contains(client); });
  return job == jobs_.end() ? 0 : static_cast<size_t>(job - jobs_.begin());
}

std::set<JobQueue::Token> JobQueue::finish(const pb::Summary& summary) {
  const Job job = std::move(jobs_.front());
  jobs_.pop_front();
  std::set<Token> attached;
  for (const Token client : job.followers) {
    if (detached_.erase(client) == 0) attached.insert(client);
  }
  // The same command after a failure means another try.
  const bool collected = !attached.empty() || summary.has_failure();
  results_.push_back({summary, job.fingerprint, job.followers, collected});
  if (results_.size() > kMaxJobs) results_.pop_front();
  return attached;
}

}  // namespace troupe
