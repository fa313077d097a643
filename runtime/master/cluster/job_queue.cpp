#include "runtime/master/cluster/job_queue.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "messages/state.pb.h"
#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/job/resume_check.hpp"

namespace troupe {
namespace {

constexpr const char* kQueueKey = "queue";

std::string key_of_plan(uint64_t number) { return fmt::format("queue/{}", number); }

/// A stream is the same work whichever records its settings were chosen from.
uint64_t hash_of_stream(const pb::Job& job) {
  uint64_t hash = stable_hash(job.output(), job.choices().request());
  for (const std::string& source : job.train()) hash = stable_hash(source, hash);
  return hash;
}

JobQueue::Job job_for(const pb::Plan& plan, JobQueue::Token client) {
  if (plan.job().has_stream()) {
    const uint64_t hash = hash_of_stream(plan.job());
    return {0, plan, hash, hash, {client}};
  }
  // A job that goes on from another model takes its partitions and classes from that model. When
  // its client submits it again, that may be the job's own model, so the hashes leave those fields
  // out.
  pb::Plan bare = plan;
  pb::Job& job = *bare.mutable_job();
  if (job.from_last_job() || job.has_init_from()) {
    job.clear_partitions();
    job.mutable_input()->clear_classes();
  }
  // The hashes are of what the user asked for, which does not include a size that troupe chose.
  if (plan.chose_sync_batches()) job.clear_sync_batches();
  bare.clear_chose_sync_batches();
  if (plan.chose_dense_every()) job.clear_dense_every();
  bare.clear_chose_dense_every();
  job.clear_choices();
  bare.clear_warnings();
  return {0,
          plan,
          stable_hash(job.SerializeAsString()),
          stable_hash(bare.SerializeAsString()),
          {client}};
}

}  // namespace

JobQueue::JobQueue(Ledger* ledger, bool keeps_jobs) : ledger_(ledger), keeps_jobs_(keeps_jobs) {
  pb::JobList list;
  if (ledger == nullptr || !ledger->get(kQueueKey, list)) return;
  last_number_ = list.last_number();
  for (const pb::JobList::Entry& entry : list.entries()) {
    Job job{entry.number(),
            {},
            entry.command(),
            entry.work(),
            {entry.followers().begin(), entry.followers().end()}};
    if (entry.has_summary()) {
      results_.push_back({std::move(job), entry.summary(), entry.collected() || !keeps_jobs});
    } else if (keeps_jobs && ledger->get(key_of_plan(job.number), job.plan)) {
      detached_.insert(job.followers.begin(), job.followers.end());
      jobs_.push_back(std::move(job));
    }
  }
}

void JobQueue::save() {
  if (ledger_ == nullptr) return;
  pb::JobList list;
  list.set_last_number(last_number_);
  const auto add_entry = [&](const Job& job) -> pb::JobList::Entry& {
    pb::JobList::Entry& entry = *list.add_entries();
    entry.set_number(job.number);
    entry.set_command(job.command);
    entry.set_work(job.work);
    entry.mutable_followers()->Add(job.followers.begin(), job.followers.end());
    return entry;
  };
  for (const Job& job : jobs_) add_entry(job);
  for (const Result& result : results_) {
    pb::JobList::Entry& entry = add_entry(result.job);
    *entry.mutable_summary() = result.summary;
    entry.set_collected(result.collected);
  }
  ledger_->put(kQueueKey, list);
}

std::optional<pb::Summary> JobQueue::submit(
    Token client, const pb::Plan& plan,
    const std::function<bool(const pb::Summary&)>& still_holds) {
  Job asked = job_for(plan, client);
  auto result = find_result(asked, client, still_holds);
  if (!result) add(std::move(asked), client);
  save();
  return result;
}

const pb::Summary* JobQueue::uncollected_result(const pb::Plan& plan) const {
  const Job asked = job_for(plan, 0);
  const auto found = std::ranges::find_if(results_, [&](const Result& result) {
    return !result.collected && result.job.command == asked.command &&
           result.job.work == asked.work;
  });
  return found == results_.end() ? nullptr : &found->summary;
}

std::string JobQueue::full_message() {
  return fmt::format("{} jobs are waiting on this cluster\n  submit it when one has ended",
                     kMaxJobs);
}

std::optional<pb::Summary> JobQueue::find_result(
    const Job& asked, Token client, const std::function<bool(const pb::Summary&)>& still_holds) {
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
  return std::nullopt;
}

void JobQueue::add(Job asked, Token client) {
  const auto same = std::ranges::find_if(jobs_, [&](const Job& job) {
    // A job that an older troupe queued may have other hashes, because the defaults were different.
    const auto is_older_twin = [&] {
      return !job.plan.job().has_choices() && asked.plan.job().has_choices() &&
             job.plan.job().output() == asked.plan.job().output() &&
             !difference(job.plan, asked.plan);
    };
    return job.work == asked.work ||
           (!is_followed(job) && (job.command == asked.command || is_older_twin()));
  });
  detached_.erase(client);
  if (same != jobs_.end()) {
    if (same->work != asked.work && same->command == asked.command) {
      spdlog::warn("job {} goes on with the files that it started with, which have changed",
                   same->number);
    }
    // A client that only connects again does not bring back the settings that it began with.
    if (same->followers.insert(client).second && asked.plan.job().has_stream())
      renew_stream(*same, std::move(asked.plan));
  } else if (jobs_.size() < kMaxJobs) {
    asked.number = ++last_number_;
    if (ledger_ != nullptr && keeps_jobs_) ledger_->put(key_of_plan(asked.number), asked.plan);
    jobs_.push_back(std::move(asked));
  } else {
    throw Error("{}", full_message());
  }
}

void JobQueue::renew_stream(Job& job, pb::Plan plan) {
  if (const auto differs = difference(job.plan, plan))
    return spdlog::warn("job {} goes on as it started, although {}", job.number, *differs);
  job.plan = std::move(plan);
  if (ledger_ != nullptr && keeps_jobs_) ledger_->put(key_of_plan(job.number), job.plan);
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
  const bool is_stream = job.plan.job().has_stream();
  job.plan = {};
  if (ledger_ != nullptr) ledger_->erase(key_of_plan(job.number));
  std::set<Token> attached;
  for (const Token client : job.followers) {
    if (detached_.erase(client) == 0) attached.insert(client);
  }
  // A failure counts as collected, so that giving the same command again starts another try. So
  // does the result of a stream, which that command resumes.
  results_.push_back(
      {std::move(job), summary, !attached.empty() || summary.has_failure() || is_stream});
  if (results_.size() > kMaxJobs) results_.pop_front();
  save();
  return attached;
}

}  // namespace troupe
