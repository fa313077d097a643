#include "actors/roles/master/job_scheduler.hpp"

#include <spdlog/spdlog.h>

#include "runtime/job/inherit.hpp"
#include "runtime/storage/checkpoint.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

constexpr const char* kClusterStopped = "the cluster was stopped";

}  // namespace

JobScheduler::JobScheduler(Master::pointer self, std::shared_ptr<Node> node, Membership& cluster,
                           spdlog::level::level_enum news)
    : self_(self), node_(std::move(node)), membership_(cluster), news_(news) {
  last_job_.set_doing("no job has run since the master started");
  start_next();
}

Promise<pb::Summary> JobScheduler::submit(const pb::Submit& submit) {
  auto summary = promise_of<pb::Summary>(self_);
  try {
    const auto still_holds = [&](const pb::Summary& old) {
      const pb::Job& job = submit.plan().job();
      // Later jobs that go on from it are meant to replace its model.
      return job.output().empty() || job.from_last_job() ||
             holds_model(node_->host.disk, job.output(), old.model_digest());
    };
    if (const auto result = jobs_.submit(submit.token(), submit.plan(), still_holds)) {
      summary.deliver(*result);
      return summary;
    }
  } catch (const Error& error) {
    refuse(summary)(error.what());
    return summary;
  }
  followers_[submit.token()] = {self_->current_sender(), summary};
  self_->monitor(self_->current_sender());
  driver_ ? save([] {}) : start_next();
  return summary;
}

caf::result<pb::LastJob> JobScheduler::last_job() const {
  const std::optional<pb::Job> job = jobs_.jobs().size() > 1 ? jobs_.jobs().back().plan.job()
                                     : driver_               ? driver_->run().job()
                                                             : membership_.parent_job();
  if (!job) return to_error(kNoLastJob);
  pb::LastJob last;
  *last.mutable_job() = *job;
  return last;
}

pb::Cancelled JobScheduler::cancel(const pb::Cancel& request) {
  const auto& jobs = jobs_.jobs();
  const auto job = request.has_job_number()
                       ? std::ranges::find(jobs, request.job_number(), &JobQueue::Job::number)
                       : jobs.begin();
  pb::Cancelled cancelled;
  cancelled.set_had_job(job != jobs.end());
  pb::Summary summary;
  summary.set_failure("the job was cancelled");
  if (job == jobs.end()) return cancelled;
  if (job == jobs.begin() && driver_) {
    cancelled_ = true;
    driver_->abort(summary.failure());
  } else {
    tell_followers(static_cast<size_t>(job - jobs.begin()), summary);
  }
  return cancelled;
}

void JobScheduler::checkpoint(const std::function<void(bool)>& then) {
  driver_ ? driver_->checkpoint(then) : then(false);
}

void JobScheduler::lose_client(const caf::actor_addr& who) {
  std::erase_if(followers_, [&](const auto& follower) {
    if (follower.second.client == who) jobs_.detach(follower.first);
    return follower.second.client == who;
  });
}

Promise<pb::Resized> JobScheduler::resize(uint32_t shards) {
  auto resized = promise_of<pb::Resized>(self_);
  resizer_.resize(shards, resized);
  return resized;
}

void JobScheduler::stop(const std::function<void()>& then) {
  stopping_ = true;
  checkpoint([this, then](bool /*taken*/) {
    if (keeps_jobs()) suspend_jobs();
    if (driver_) driver_->abort(kClusterStopped);
    save(then);
  });
}

std::string JobScheduler::missing() const {
  return driver_ ? driver_->missing() : membership_.roster().missing(0);
}

pb::ClusterStatus JobScheduler::status(JobQueue::Token token) const {
  pb::ClusterStatus status;
  pb::Status& job = *status.mutable_job() = driver_ ? driver_->run().status() : last_job_;
  const std::string missing = this->missing();
  status.set_state(!missing.empty() ? pb::ClusterStatus::WAITING
                   : driver_        ? pb::ClusterStatus::RUNNING
                                    : pb::ClusterStatus::IDLE);
  if (!missing.empty()) job.set_doing("waiting for " + missing);
  status.set_last_job_failed(last_job_failed_);
  status.set_queued_jobs(static_cast<uint32_t>(jobs_.jobs().size()) - (driver_ ? 1 : 0));
  const size_t before = jobs_.place_of(token);
  if (driver_) status.set_job_number(jobs_.jobs()[before].number);
  if (before > 0) {
    status.set_state(pb::ClusterStatus::WAITING);
    job.set_doing(fmt::format("waiting for {} earlier job{}", before, before > 1 ? "s" : ""));
  }
  return status;
}

void JobScheduler::suspend_jobs() {
  pb::Summary summary;
  summary.set_failure(
      fmt::format("{}\n  the job goes on when the cluster is started again", kClusterStopped));
  for (auto& [token, follower] : std::exchange(followers_, {})) follower.summary.deliver(summary);
  driver_ = nullptr;
}

void JobScheduler::save(const std::function<void()>& then) {
  commit(self_, *node_, {}, then, [then](const std::string& reason) {
    spdlog::warn(reason);
    then();
  });
}

void JobScheduler::start_next() {
  while (!driver_ && !jobs_.jobs().empty() && !(stopping_ && keeps_jobs())) {
    const pb::Plan& plan = jobs_.jobs().front().plan;
    begin_epoch([&] {
      if (stopping_) throw Error("{}", kClusterStopped);
      refuse_to_drop_work(plan);
      const std::string& output = plan.job().output();
      if (!output.empty()) output_claim_ = claim_folder(node_->host.disk, output);
      spdlog::log(news_, "job {} starts, with model {}", jobs_.jobs().front().number,
                  plan.job().graph().name());
      recorded_ = membership_.record.has_value();
      if (recorded_) membership_.record->begin(plan);
    });
  }
}

void JobScheduler::refuse_to_drop_work(const pb::Plan& plan) const {
  const auto objection = membership_.record ? membership_.record->objection(plan) : std::nullopt;
  if (!objection) return;
  if (!node_->settings.one_job) {
    return spdlog::warn("the last job can no longer be resumed, since this is another: {}",
                        *objection);
  }
  throw Error(
      "{}: it holds an unfinished job, and this is another: {}\n  run that job as it was to "
      "resume it, or remove the folder to start anew",
      node_->settings.state, *objection);
}

void JobScheduler::begin_epoch(const std::function<void()>& first) {
  try {
    first();
    const uint64_t epoch = node_->ledger ? node_->ledger->raise_epoch() : ++epoch_;
    driver_ = std::make_shared<JobDriver>(Epoch{self_, *node_, membership_, epoch},
                                          jobs_.jobs().front().plan,
                                          [this](const std::optional<pb::Summary>& summary) {
                                            summary ? end_job(*summary) : begin_epoch([this] {
                                              if (!resizer_.is_moving())
                                                membership_.record->note_recovery();
                                            });
                                            start_next();
                                          });
    driver_->start();
  } catch (const std::exception& exception) {
    pb::Summary summary;
    summary.set_failure(explain(exception));
    end_job(summary);
  }
}

void JobScheduler::end_job(pb::Summary summary) {
  last_job_.set_records_trained(driver_ ? driver_->run().status().records_trained() : 0);
  last_job_failed_ = summary.has_failure();
  const std::string cause = summary.failure().substr(0, summary.failure().find('\n'));
  last_job_.set_doing(fmt::format("job {} {}", jobs_.jobs().front().number,
                                  summary.has_failure() ? "failed: " + cause : "finished"));
  const uint64_t epoch = driver_ ? driver_->epoch() : 0;
  last_history_ = driver_ ? driver_->run().history() : History::Samples();
  if (!summary.has_failure()) leave_history(driver_->run().job().output());
  driver_ = nullptr;
  output_claim_ = nullptr;
  spdlog::log(news_, last_job_.doing());
  const bool cancelled = std::exchange(cancelled_, false);
  if (!std::exchange(recorded_, false)) return tell_followers(0, summary);

  const auto lock = node_->ledger->together();
  JobRecord& record = *membership_.record;
  summary.set_recoveries(record.recoveries());
  if (summary.has_failure() || !node_->settings.one_job) record.end(summary.has_failure());
  if (cancelled) {
    record.forget();
    remove_checkpoints(epoch);
  }
  tell_followers(0, summary);
}

void JobScheduler::leave_history(const std::string& folder) {
  if (folder.empty() || last_history_.empty()) return;
  ask(
      self_, node_->ledger_writer,
      Chore{[&disk = node_->host.disk, folder, samples = last_history_] {
        write_history(disk, folder, samples);
      }},
      [](const pb::Ready&) {},
      [](const std::string& reason) { spdlog::warn("the model has no history: {}", reason); });
}

void JobScheduler::remove_checkpoints(uint64_t epoch) {
  pb::Prune prune = membership_.record->kept();
  prune.set_epoch(epoch);
  commit(
      self_, *node_,
      [prune, ledger = node_->ledger, host = node_->host, state = node_->settings.state] {
        ledger->commit();
        prune_checkpoints(host.disk, state, {}, prune);
      },
      [this, prune] {
        for (const pb::NodeInfo& shard : membership_.roster().with(pb::SHARD)) {
          tell(self_, membership_.reach<Shard>(id_of(shard)), prune);
        }
      },
      [](const std::string& reason) { spdlog::warn("checkpoints stay: {}", reason); });
}

void JobScheduler::tell_followers(size_t place, const pb::Summary& summary) {
  save([this, summary, tokens = jobs_.finish(place, summary)] {
    for (const JobQueue::Token token : tokens) {
      if (auto follower = followers_.extract(token)) follower.mapped().summary.deliver(summary);
    }
  });
}

}  // namespace troupe
