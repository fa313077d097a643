#include "runtime/master/control/job_scheduler.hpp"

#include <spdlog/spdlog.h>

#include "runtime/master/control/publisher.hpp"
#include "runtime/storage/checkpoint.hpp"
#include "runtime/storage/model_versions.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

constexpr const char* kClusterStopped = "the cluster was stopped";
constexpr const char* kJobCancelled = "the job was cancelled";

pb::Summary summary_of_failure(const std::string& why) {
  pb::Summary summary;
  summary.set_failure(why);
  return summary;
}

pb::EndedJob ended_job(const JobQueue::Job& job, pb::EndedJob::Outcome outcome,
                       const pb::Summary& summary) {
  pb::EndedJob ended;
  ended.set_number(job.number);
  ended.set_outcome(outcome);
  ended.set_model(job.plan.job().graph().name());
  ended.set_output(job.plan.has_upload_to() ? job.plan.upload_to() : job.plan.job().output());
  *ended.mutable_summary() = summary;
  return ended;
}

/// Whether an earlier result of `job` may be reused only while its model is still in the output
/// folder. A job with --continue has no such condition, since later jobs are meant to replace its
/// model.
bool needs_own_model(const pb::Job& job) { return !job.output().empty() && !job.from_last_job(); }

}  // namespace

JobScheduler::JobScheduler(const MasterContext& context, Membership& membership,
                           spdlog::level::level_enum event_level)
    : context_(context), membership_(membership), event_level_(event_level) {
  last_job_.set_doing("no job has run since the master started");
  start_next();
}

void JobScheduler::submit(const pb::Submit& submit, const std::shared_ptr<Peer>& client,
                          const Responder<pb::Summary>& responder) {
  const pb::Job& job = submit.plan().job();
  const pb::Summary* earlier =
      needs_own_model(job) ? jobs_.uncollected_result(submit.plan()) : nullptr;
  // A submission must not overtake one whose model is being checked, so it then waits for the disk
  // thread too.
  if (earlier == nullptr && model_checks_ == 0)
    return enqueue(submit, client, responder, std::nullopt);
  if (model_checks_ >= JobQueue::kMaxJobs) return responder.refuse({JobQueue::full_message()});
  ++model_checks_;
  const auto found = std::make_shared<std::optional<std::string>>();
  const auto check = [found, &disk = context_.host.disk, folder = job.output(),
                      digest = earlier != nullptr ? earlier->model_digest() : ""] {
    if (!digest.empty() && holds_model(disk, folder, digest)) *found = digest;
  };
  const auto checked = [=, this] {
    --model_checks_;
    enqueue(submit, client, responder, *found);
  };
  context_.io.offload(check, checked, [checked](const std::string& /*why*/) { checked(); });
}

void JobScheduler::enqueue(const pb::Submit& submit, const std::shared_ptr<Peer>& client,
                           const Responder<pb::Summary>& responder,
                           const std::optional<std::string>& saved_digest) {
  const auto still_holds = [&](const pb::Summary& earlier) {
    return !needs_own_model(submit.plan().job()) || saved_digest == earlier.model_digest();
  };
  const auto stream_settings = [this] {
    return driver_ ? current_plan().job().stream().SerializeAsString() : "";
  };
  const std::string earlier_settings = stream_settings();
  try {
    if (const auto result = jobs_.submit(submit.token(), submit.plan(), still_holds))
      return responder.answer(*result);
  } catch (const Error& error) {
    return responder.refuse({error.what()});
  }
  followers_.insert_or_assign(submit.token(), Follower{client->id(), responder.answer});
  client->watch();
  if (stream_settings() != earlier_settings) apply_stream_settings();
  has_current_job() ? save([] {}) : start_next();
}

void JobScheduler::apply_stream_settings() {
  if (!membership_.record) {
    return spdlog::warn(
        "the stream keeps the settings that it started with, because this master has no --state");
  }
  const auto end_epoch = [weak = std::weak_ptr(driver_)] {
    if (const auto driver = weak.lock()) driver->end_epoch();
  };
  // The epoch ends in a turn of its own, because a driver cannot end inside its checkpointer.
  driver_->checkpoint([this, end_epoch](bool /*taken*/) { context_.io.after({}, end_epoch); });
}

std::optional<pb::Job> JobScheduler::stream_job() const {
  for (const JobQueue::Job& job : jobs_.jobs()) {
    if (job.plan.job().has_stream()) return job.plan.job();
  }
  return membership_.record ? membership_.record->stream() : std::nullopt;
}

std::optional<pb::Job> JobScheduler::last_job() const {
  if (jobs_.jobs().size() > 1 || claiming_) return jobs_.jobs().back().plan.job();
  return driver_ ? driver_->running().job() : membership_.parent_job();
}

pb::Cancelled JobScheduler::cancel(const pb::Cancel& request) {
  const auto& jobs = jobs_.jobs();
  const auto job = request.has_job_number()
                       ? std::ranges::find(jobs, request.job_number(), &JobQueue::Job::number)
                       : jobs.begin();
  pb::Cancelled cancelled;
  cancelled.set_had_job(job != jobs.end());
  if (job == jobs.end()) return cancelled;
  if (job == jobs.begin() && has_current_job()) {
    // A job that is still claiming its output folder is aborted as soon as it has a driver.
    cancelled_ = true;
    if (driver_) driver_->abort(kJobCancelled);
  } else {
    const pb::Summary summary = summary_of_failure(kJobCancelled);
    recent_.add(ended_job(*job, pb::EndedJob::CANCELLED, summary));
    tell_followers(static_cast<size_t>(job - jobs.begin()), summary);
  }
  return cancelled;
}

void JobScheduler::checkpoint(const std::function<void(bool)>& then) {
  driver_ ? driver_->checkpoint(then) : then(false);
}

void JobScheduler::lose_client(PeerId client) {
  std::erase_if(followers_, [&](const auto& follower) {
    if (follower.second.client == client) jobs_.detach(follower.first);
    return follower.second.client == client;
  });
}

void JobScheduler::stop(const Callback& then) {
  stopping_ = true;
  // The job is still claiming its output folder. Disk work finishes in the order it was queued, so
  // once `save` has committed the ledger, the job either has a driver or has failed.
  if (claiming_) return save([this, then] { stop(then); });
  checkpoint([this, then](bool /*taken*/) {
    if (keeps_jobs()) suspend_jobs();
    if (driver_) driver_->abort(kClusterStopped);
    save(then);
  });
}

std::string JobScheduler::missing() const {
  if (driver_) return driver_->missing();
  return membership_.roster().missing(claiming_ ? current_plan().job().workers() : 0);
}

History::Samples JobScheduler::history() const {
  if (driver_) return driver_->running().results().history();
  return claiming_ ? History::Samples() : last_history_;
}

pb::ClusterStatus JobScheduler::status(JobQueue::Token token) const {
  pb::ClusterStatus status;
  pb::Status& job = *status.mutable_job() = driver_ ? driver_->status() : last_job_;
  if (claiming_) {
    job.Clear();
    job.set_doing("opening the output folder " + current_plan().job().output());
  }
  const std::string missing = this->missing();
  status.set_state(!missing.empty()    ? pb::ClusterStatus::WAITING
                   : has_current_job() ? pb::ClusterStatus::RUNNING
                                       : pb::ClusterStatus::IDLE);
  if (!missing.empty()) {
    // A job that failed for the loss of a node is not waiting for that node.
    job.set_doing(!has_current_job() && last_job_failed_
                      ? fmt::format("{}; the next job needs {}", job.doing(), missing)
                      : "waiting for " + missing);
  }
  status.set_last_job_failed(last_job_failed_);
  status.set_queued_jobs(static_cast<uint32_t>(jobs_.jobs().size()) - (has_current_job() ? 1 : 0));
  const size_t before = jobs_.place_of(token);
  if (has_current_job()) status.set_job_number(jobs_.jobs()[before].number);
  if (before > 0) {
    status.set_state(pb::ClusterStatus::WAITING);
    job.set_doing(fmt::format("waiting for {} earlier job{}", before, before > 1 ? "s" : ""));
  }
  return status;
}

void JobScheduler::suspend_jobs() {
  const pb::Summary summary = summary_of_failure(
      fmt::format("{}\n  the job goes on when the cluster is started again", kClusterStopped));
  // The followers of a job that has just ended are left to hear its own result.
  for (const JobQueue::Job& job : jobs_.jobs()) {
    for (const JobQueue::Token token : job.followers) {
      if (auto follower = followers_.extract(token)) follower.mapped().answer(summary);
    }
  }
  driver_ = nullptr;
}

void JobScheduler::save(const Callback& then) {
  context_.commit({}, then, [then](const std::string& reason) {
    spdlog::warn(reason);
    then();
  });
}

void JobScheduler::start_next() {
  while (!has_current_job() && !jobs_.jobs().empty() && !(stopping_ && keeps_jobs())) {
    reporter_.begin_job();
    attempt([this] {
      if (stopping_) throw Error("{}", kClusterStopped);
      refuse_to_drop_work();
      current_plan().job().output().empty() ? begin_job() : claim_output();
    });
  }
}

void JobScheduler::attempt(const Callback& step) {
  try {
    step();
  } catch (const std::exception& exception) {
    end_job(summary_of_failure(explain(exception)));
  }
}

void JobScheduler::refuse_to_drop_work() const {
  const auto objection =
      membership_.record ? membership_.record->objection(current_plan()) : std::nullopt;
  if (!objection) return;
  if (!context_.one_job) {
    return spdlog::warn("the last job can no longer be resumed, since this is another: {}",
                        *objection);
  }
  throw Error(
      "{}: it holds an unfinished job, and this is another: {}\n  run that job as it was to "
      "resume it, or remove the folder to start anew",
      context_.state, *objection);
}

// The output folder is claimed before the job is recorded in the ledger, so that a job with a bad
// --output does not drop the last job's checkpoints.
void JobScheduler::claim_output() {
  const auto claim = std::make_shared<std::shared_ptr<void>>();
  const auto work = [claim, &disk = context_.host.disk, folder = current_plan().job().output(),
                     url = current_plan().upload_to(),
                     streams = current_plan().job().has_stream()] {
    if (!url.empty() && !disk.info(folder)) {
      throw Error(
          "{}: the master does not see this folder, from which the model would be uploaded to {}\n"
          "  submit the job from a working folder that the master and the shards share",
          folder, url);
    }
    *claim = claim_folder(disk, folder);
    if (!streams) forget_pin_and_gate(disk, folder);
  };
  const auto claimed = [this, claim] {
    claiming_ = false;
    output_claim_ = std::move(*claim);
    attempt([this] { begin_job(); });
    if (cancelled_ && driver_) driver_->abort(kJobCancelled);
    start_next();
  };
  context_.io.offload(work, claimed, [this](const std::string& why) {
    claiming_ = false;
    end_job(summary_of_failure(why));
    start_next();
  });
  claiming_ = true;
}

void JobScheduler::begin_job() {
  spdlog::log(event_level_, "job {} starts, with model {}", jobs_.jobs().front().number,
              current_plan().job().graph().name());
  recorded_ = membership_.record.has_value();
  if (recorded_) membership_.record->begin(current_plan());
  if (recorded_ && membership_.record->checkpoint() == nullptr)
    membership_.health.forget_checkpoint();
  begin_epoch();
}

void JobScheduler::begin_epoch() {
  const uint64_t epoch = context_.ledger ? context_.ledger->raise_epoch() : ++epoch_;
  driver_ = std::make_shared<JobDriver>(
      Epoch{context_, membership_, epoch}, current_plan(),
      [this](const std::optional<pb::Summary>& summary) { epoch_ended(summary); },
      [this] { reporter_.model_saved(driver_->running()); });
  driver_->start();
}

void JobScheduler::epoch_ended(const std::optional<pb::Summary>& summary) {
  if (summary) {
    end_job(*summary);
  } else {
    attempt([this] {
      if (!resizer_.is_moving()) membership_.record->note_recovery();
      begin_epoch();
    });
  }
  start_next();
}

void JobScheduler::end_job(pb::Summary summary) {
  last_job_.set_records_trained(driver_ ? driver_->status().records_trained() : 0);
  last_job_failed_ = summary.has_failure();
  const std::string cause = summary.failure().substr(0, summary.failure().find('\n'));
  last_job_.set_doing(fmt::format("job {} {}", jobs_.jobs().front().number,
                                  !summary.has_failure() ? "finished"
                                  : cancelled_           ? "was cancelled"
                                                         : "failed: " + cause));
  const uint64_t epoch = driver_ ? driver_->epoch() : 0;
  last_history_ = driver_ ? driver_->running().results().history() : History::Samples();
  record_result(summary);
  if (summary.has_failure() && driver_ && !driver_->running().stage().folder().empty()) {
    discard_save(driver_->running().stage().folder());
  }
  driver_ = nullptr;
  output_claim_ = nullptr;
  spdlog::log(event_level_, last_job_.doing());
  const bool cancelled = std::exchange(cancelled_, false);
  if (!std::exchange(recorded_, false)) return tell_followers(0, summary);

  // A stream that stops has only paused: it can be resumed, and servers go on following it.
  const bool pauses = !summary.has_failure() && current_plan().job().has_stream();
  if (!summary.has_failure() && !pauses) publish_to_servers(context_, summary);
  const auto lock = context_.ledger->together();
  JobRecord& record = *membership_.record;
  summary.set_recoveries(record.recoveries());
  if (pauses) {
    record.pause();
  } else if (summary.has_failure() || !context_.one_job) {
    record.end(summary.has_failure());
  }
  if (cancelled) {
    record.forget();
    membership_.health.forget_checkpoint();
    remove_checkpoints(epoch);
  }
  tell_followers(0, summary);
}

void JobScheduler::record_result(const pb::Summary& summary) {
  const auto outcome = !summary.has_failure()    ? pb::EndedJob::FINISHED
                       : cancelled_ || stopping_ ? pb::EndedJob::CANCELLED
                                                 : pb::EndedJob::FAILED;
  pb::EndedJob ended = ended_job(jobs_.jobs().front(), outcome, summary);
  ended.mutable_summary()->set_records_trained(last_job_.records_trained());
  if (driver_) ended.set_seconds(driver_->running().results().train_seconds());
  for (const std::string& warning : reporter_.warnings(current_plan(), summary))
    ended.add_warnings(warning);
  recent_.add(std::move(ended));
  if (!summary.has_failure()) reporter_.job_finished(driver_->running(), summary);
}

// The work keeps the output folder claimed, so that it cannot remove another job's new files.
void JobScheduler::discard_save(const std::string& folder) {
  context_.io.offload(
      [&disk = context_.host.disk, folder, claim = output_claim_]() mutable {
        const auto held = std::move(claim);
        remove_unsaved_files(disk, folder);
      },
      [] {}, [](const std::string& reason) { spdlog::warn(reason); });
}

void JobScheduler::remove_checkpoints(uint64_t epoch) {
  pb::Prune prune = membership_.record->kept();
  prune.set_epoch(epoch);
  context_.commit(
      [prune, ledger = context_.ledger, host = context_.host, state = context_.state] {
        ledger->commit();
        prune_checkpoints(host.disk, state, {}, prune);
      },
      [this, prune] {
        for (const pb::NodeInfo& shard : membership_.roster().with(pb::SHARD)) {
          membership_.reach(id_of(shard)).tell(prune);
        }
      },
      [](const std::string& reason) { spdlog::warn("checkpoints stay: {}", reason); });
}

void JobScheduler::tell_followers(size_t place, const pb::Summary& summary) {
  save([this, summary, tokens = jobs_.finish(place, summary)] {
    for (const JobQueue::Token token : tokens) {
      if (auto follower = followers_.extract(token)) follower.mapped().answer(summary);
    }
  });
}

}  // namespace troupe
