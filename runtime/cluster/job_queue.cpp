#include "runtime/cluster/job_queue.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "runtime/error.hpp"
#include "runtime/hash.hpp"

namespace troupe {
namespace {

JobQueue::Job job_for(const pb::Plan& plan, JobQueue::Token client) {
  // When its client comes back, a job that goes on from another may be resolved against itself. So
  // what running it fills in does not count.
  pb::Plan bare = plan;
  pb::Job& job = *bare.mutable_job();
  if (job.from_last_job() || job.has_init_from()) {
    job.clear_partitions();
    job.mutable_input()->clear_classes();
  }
  return {0,
          plan,
          stable_hash(job.SerializeAsString()),
          stable_hash(bare.SerializeAsString()),
          {client}};
}

}  // namespace

std::optional<pb::Summary> JobQueue::submit(
    Token client, const pb::Plan& plan,
    const std::function<bool(const pb::Summary&)>& still_holds) {
  Job asked = job_for(plan, client);
  for (Result& result : results_) {
    if (result.job.followers.contains(client)) {
      result.collected = true;
      return result.summary;
    }
    if (result.job.command != asked.command || std::exchange(result.collected, true)) continue;
    const bool stands = result.job.work == asked.work && still_holds(result.summary);
    spdlog::warn("job {} was the same command, and finished while nobody followed it; {}",
                 result.job.number,
                 stands ? "this is its result, and nothing is trained now"
                        : "its files or its model have changed since, so this is a new job");
    if (stands) return result.summary;
  }
  const auto same = std::ranges::find_if(jobs_, [&](const Job& job) {
    return job.work == asked.work || (job.command == asked.command && !is_followed(job));
  });
  detached_.erase(client);
  if (same != jobs_.end()) {
    if (same->work != asked.work) {
      spdlog::warn("job {} goes on with the files that it started with, which have changed",
                   same->number);
    }
    same->followers.insert(client);
  } else if (jobs_.size() < kMaxJobs) {
    asked.number = ++last_number_;
    jobs_.push_back(std::move(asked));
  } else {
    throw Error("{} jobs are waiting on this cluster\n  submit it when one has ended", kMaxJobs);
  }
  return std::nullopt;
}

bool JobQueue::is_followed(const Job& job) const {
  return !std::ranges::includes(detached_, job.followers);
}

size_t JobQueue::place_of(Token client) const {
  const auto job =
      std::ranges::find_if(jobs_, [&](const Job& some) { return some.followers.contains(client); });
  return job == jobs_.end() ? 0 : static_cast<size_t>(job - jobs_.begin());
}

std::set<JobQueue::Token> JobQueue::finish(size_t place, const pb::Summary& summary) {
  Job job = std::move(jobs_[place]);
  jobs_.erase(jobs_.begin() + static_cast<std::ptrdiff_t>(place));
  job.plan = {};
  std::set<Token> attached;
  for (const Token client : job.followers) {
    if (detached_.erase(client) == 0) attached.insert(client);
  }
  // The same command after a failure means another try.
  results_.push_back({std::move(job), summary, !attached.empty() || summary.has_failure()});
  if (results_.size() > kMaxJobs) results_.pop_front();
  return attached;
}

}  // namespace troupe
