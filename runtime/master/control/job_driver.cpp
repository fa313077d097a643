#include "runtime/master/control/job_driver.hpp"

#include <spdlog/spdlog.h>

#include "runtime/job/inherit.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

const pb::Checkpoint* checkpoint_of(const Membership& membership) {
  return membership.record ? membership.record->checkpoint() : nullptr;
}

/// Returns the job whose tables `plan` would continue from. A plan that only saves may also take
/// the tables that a failed job left half trained. No other plan does, because its user would not
/// know which records those tables have seen.
std::optional<pb::Job> continued_job(const pb::Plan& plan, const Membership& membership) {
  std::optional<pb::Job> job = membership.last_job();
  if (!job && plan.has_only_save() && !membership.record && membership.live)
    job = membership.live->job();
  return job;
}

/// Returns `plan` with its number of partitions set. A job that resumes or continues from existing
/// tables takes their number, and any other gets a number that suits the number of shards. A
/// resumed job also gets everything else that its checkpoint adds to the plan.
pb::Plan fit_to_cluster(pb::Plan plan, const Membership& membership) {
  const uint32_t shards = membership.roster().shard_count();
  if (shards == 0) throw Error("the master was started with --shards 0, so it cannot train");
  if (const pb::Checkpoint* checkpoint = checkpoint_of(membership)) {
    pb::Progress progress = checkpoint->progress();
    *progress.mutable_job() = membership.record->job_of(*checkpoint);
    plan = resumed_plan(std::move(plan), progress);
  } else if (pb::Job& job = *plan.mutable_job(); job.from_last_job()) {
    const std::optional<pb::Job> continued = continued_job(plan, membership);
    if (!continued) throw Error("{}", kNoLastJob);
    job.set_partitions(continued->partitions());
  } else if (job.partitions() < shards || (!job.has_partitions() && shards > 1)) {
    job.set_partitions((job.partitions() + shards - 1) / shards * shards);
  }
  if (plan.job().partitions() >= shards) return plan;
  throw Error("the checkpoint has {0} partitions, too few for {1} shards\n  use at most {0} shards",
              plan.job().partitions(), shards);
}

/// Throws unless `folder` still holds the model of the job's best pass. Another job may have
/// replaced it while this one was stopped.
void require_kept_model(Disk& disk, const std::string& folder, const pb::Summary& summary) {
  if (has_model(disk, folder) && model_digest(read_model(disk, folder)) == summary.model_digest())
    return;
  throw Error(
      "{}: the best model that this job saved there, with digest {}, has been replaced or removed\n"
      "  put it back to resume the job, or remove the state folder to start anew",
      folder, summary.model_digest());
}

}  // namespace

JobDriver::JobDriver(const Epoch& epoch, pb::Plan plan, Done done, Callback saved)
    : epoch_(epoch),
      record_(epoch.membership.record),
      done_(std::move(done)),
      saved_(std::move(saved)),
      resumed_(checkpoint_of(epoch.membership) != nullptr),
      running_(fit_to_cluster(std::move(plan), epoch.membership), epoch.context.host.clock),
      wants_checkpoint_(!resumed_) {
  if (running_.job().has_stream()) stream_.emplace(epoch_, running_);
  if (!resumed_) return;
  running_.resume(record_->checkpoint()->progress());
  workers_.begun = true;
  spdlog::info("resuming from a checkpoint: {}", describe(record_->checkpoint()->progress()));
}

void JobDriver::start() {
  epoch_.update = [weak = weak_from_this()](const Callback& change) {
    if (const auto driver = weak.lock()) driver->update(change);
  };
  if (stream_) stream_->start();
  epoch_.commit([this] { committed_ = true; });
  workers_.watch_for_stalls();
  if (!record_ || (record_->recoveries() == 0 && !resumed_)) return;
  epoch_.wait(Seconds(running_.job().recovery_seconds()), [this] {
    const std::string shards = epoch_.membership.roster().missing(0);
    if (tables_ != Readiness::kNeeded || shards.empty()) return;
    throw Error("it has waited {:g} s for {}", running_.job().recovery_seconds(), shards);
  });
}

void JobDriver::update(const Callback& change) {
  const auto alive = shared_from_this();
  try {
    if (done_) change();
    if (done_) bad_rows_.flush();
    if (done_ && committed_) proceed();
  } catch (const std::exception& exception) {
    fail(explain(exception));
  }
}

void JobDriver::node_joined() {
  update([this] { workers_.recheck_nodes(); });
}

void JobDriver::lose(const pb::NodeInfo& node, const std::string& reason) {
  update([&] {
    if (!epoch_.membership.roster().holds_partitions(node) || tables_ == Readiness::kNeeded)
      return workers_.lose(node);
    if (record_) return finish(std::nullopt);
    abort(fmt::format(
        "{} is lost, and its part of the model with it: {}\n  the job must start again; with "
        "--state it would have gone on",
        node_name(node), reason));
  });
}

void JobDriver::want_task(NodeId node, uint64_t feeder, const OnLease& answer) {
  update([&] { workers_.want_task(node, feeder, answer); });
}

void JobDriver::task_read(NodeId node, const pb::TaskRead& read) {
  update([&] { running_.task_read(node, read); });
}

pb::Pace JobDriver::report(NodeId node, const pb::Finished& finished) {
  pb::Pace pace = steady_pace(1);
  update([&] {
    if (workers_.is_current(node, finished.feeder())) running_.report(node, finished);
    bad_rows_.check_backlog();
    pace = workers_.pace();
  });
  return pace;
}

void JobDriver::failure(const pb::Failure& failure) {
  if (failure.has_stage() && failure.stage() != running_.stage().number()) return;
  // A failure that may be temporary is tolerated for a while. The exception is a job that keeps no
  // state and has counted no batch yet: there the cause is most likely a wrong address, and waiting
  // would not help.
  const bool tolerated = (record_ || running_.results().batches() > 0) &&
                         running_.silence() < Seconds(running_.job().recovery_seconds());
  if (failure.may_pass() && tolerated) return spdlog::warn(failure.message());
  update([&] { fail(failure.message()); });
}

void JobDriver::checkpoint(std::function<void(bool)> then) {
  if (!checkpointer_ || has_failed() || awaiting_checkpoint_.size() >= kMaxCheckpointRequests)
    return then(false);
  update([&] {
    awaiting_checkpoint_.push_back(std::move(then));
    checkpointer_->demand([this] {
      if (awaiting_checkpoint_.empty()) return;
      const auto first = std::move(awaiting_checkpoint_.front());
      awaiting_checkpoint_.pop_front();
      first(true);
    });
  });
}

void JobDriver::when_tables_are_ready(Callback then) {
  tables_ == Readiness::kDone || running_.stage().kind() == pb::Stage::SCAN
      ? then()
      : void(awaiting_tables_ = std::move(then));
}

void JobDriver::end_epoch() {
  update([this] { finish(std::nullopt); });
}

void JobDriver::abort(const std::string& why) {
  const auto alive = shared_from_this();
  running_.fail(why);
  finish(running_.results().summary());
}

pb::Status JobDriver::status() const {
  pb::Status status = running_.status();
  workers_.allowances().describe(status);
  if (stream_) stream_->describe(status);
  if (running_.inputs().mode() == Mode::kSync && status.stage().kind() == pb::Stage::TRAIN) {
    status.set_threads_in_use(std::min(status.threads_in_use(), running_.job().sync_batches()));
  }
  return status;
}

std::string JobDriver::missing() const {
  const uint32_t workers = gathered_ || resumed_ ? 1 : running_.job().workers();
  const std::string nodes = epoch_.membership.roster().missing(workers);
  return nodes.empty() && !running_.inputs().has_input() ? "a worker that brings files to train on"
                                                         : nodes;
}

std::string JobDriver::state_of(NodeId node) const {
  if (workers_.is_left_out(node)) return "left out";
  return workers_.begun && (tables_ == Readiness::kDone || phase_ == Phase::kOpen) ? "working"
                                                                                   : "waiting";
}

void JobDriver::proceed() {
  const Roster& roster = epoch_.membership.roster();
  gathered_ = gathered_ || roster.missing(resumed_ ? 0 : running_.job().workers()).empty();
  if (!gathered_) return;
  // A new job prepares its feeders before the shards, so that if a feeder refuses it, the last
  // job's tables are left alone. A resumed job need not wait for any worker.
  const bool has_tables = tables_ == Readiness::kDone;
  const bool prepared = ((has_tables || !resumed_) && workers_.prepare(has_tables)) || resumed_;
  if (phase_ == Phase::kWaiting && prepared && running_.inputs().has_input()) {
    if (stream_ && has_tables && running_.stage().kind() == pb::Stage::TRAIN) {
      go_on_with_stream();
      if (!done_) return;
    } else if (running_.stage().kind() == pb::Stage::SCAN || has_tables) {
      begin_stage();
    } else if (tables_ == Readiness::kNeeded && roster.missing(0).empty()) {
      prepare_shards();
    }
  }
  if (stream_ && has_tables) stream_->look_if_due();
  if (phase_ == Phase::kOpen && running_.stage_run().is_finished()) {
    // A failed write of a bad row must fail the stage that found the row.
    if (!bad_rows_.is_idle()) return;
    end_stage();
    return done_ ? proceed() : void();
  }
  if (checkpointer_ && phase_ != Phase::kClosing && !has_failed()) checkpointer_->proceed();
  if (!done_ || phase_ != Phase::kOpen) return;
  if (running_.stage().kind() == pb::Stage::SAVE) {
    while (auto lease = running_.stage_run().lease(NodeId{})) save_partition(std::move(*lease));
  } else if (!bad_rows_.is_behind()) {
    workers_.tell_allowances();
    workers_.hand_out_tasks();
  }
}

bool JobDriver::mark_output() {
  const std::string& output = running_.job().output();
  if (marked_ == Readiness::kNeeded) {
    const auto is_own = [this](const pb::NodeInfo& shard) {
      return id_of(shard) == id_of(epoch_.context.own_node);
    };
    if (output.empty() || std::ranges::all_of(epoch_.membership.roster().with(pb::SHARD), is_own))
      return true;
    marked_ = Readiness::kAsked;
    output_mark_.make(output, epoch(), epoch_.guarded([this] { marked_ = Readiness::kDone; }),
                      epoch_.failing());
  }
  return marked_ == Readiness::kDone;
}

void JobDriver::prepare_shards() {
  const pb::Job& job = running_.job();
  Membership& membership = epoch_.membership;
  if (job.from_last_job() && !resumed_)
    require_continuable(job, continued_job(running_.inputs().plan(), membership));
  if (!mark_output()) return;
  membership.tables.reset();
  membership.live.reset();
  running_.inputs().fix_order();
  if (job.cache() && membership.caches().empty())
    spdlog::warn("no node has the role cache, so nothing is cached");
  tables_ = Readiness::kAsked;
  epoch_.shards = membership.roster().with(pb::SHARD);

  pb::Prepare prepare = preparation(epoch_, job, pb::SHARD);
  prepare.set_state(epoch_.context.state);
  if (const pb::Plan& plan = running_.inputs().plan(); plan.has_starting_copy())
    prepare.set_starting_copy(plan.starting_copy());
  if (record_ && (resumed_ || job.from_last_job())) {
    *prepare.mutable_tables() = (resumed_ ? record_->checkpoint() : record_->finished())->tables();
    prepare.set_resumes(resumed_);
    // A resuming shard may keep the tables in its memory, except in two cases. In sync mode it must
    // reload, because all shards must be at one step. After a fall back to the older checkpoint it
    // must reload too, because that checkpoint may not know all the tasks that the shard has
    // applied.
    prepare.set_may_keep(!resumed_ ||
                         (running_.inputs().mode() != Mode::kSync && !record_->has_fallen_back()));
  }
  epoch_.ask_shards<pb::Prepared>(prepare,
                                  [this](const auto& replies) { shards_prepared(replies); });
}

bool JobDriver::accept_starting_model(const std::vector<pb::Prepared>& replies) {
  constexpr uint32_t kMaxMixedLoads = 5;
  const pb::Job& job = running_.job();
  if (std::ranges::count(replies, replies[0].starting_digest(), &pb::Prepared::starting_digest) ==
      std::ssize(replies)) {
    if (replies[0].has_starting_input()) require_same_reading(job, replies[0].starting_input());
    return true;
  }
  if (++mixed_loads_ == kMaxMixedLoads) {
    throw Error(
        "{}: the shards have found different models there {} times\n  start from a folder that "
        "they share, and that no job keeps saving to",
        job.init_from(), kMaxMixedLoads);
  }
  spdlog::info("{} was replaced while the shards loaded it, so they load it again",
               job.init_from());
  tables_ = marked_ = Readiness::kNeeded;
  return false;
}

void JobDriver::shards_prepared(const std::vector<pb::Prepared>& replies) {
  output_mark_.remove();
  if (!accept_starting_model(replies)) return;
  for (size_t rank = 0; rank < replies.size(); ++rank) {
    workers_.closed_passes = std::max(workers_.closed_passes, replies[rank].closed_passes());
    if (!replies[rank].has_damage()) continue;
    const std::string damage = with_origin(replies[rank].damage(), epoch_.shards[rank]);
    if (!resumed_ || !record_->fall_back()) {
      throw Error(
          "no checkpoint can be loaded: {}\n  restore its files where they were, or remove the "
          "state folder to start anew",
          damage);
    }
    spdlog::warn("the last checkpoint cannot be loaded, so the one before is tried: {}", damage);
    return finish(std::nullopt);
  }
  tables_ = Readiness::kDone;
  pb::Prepare prepared = preparation(epoch_, running_.job(), pb::SHARD);
  pb::Live& live = epoch_.membership.live.emplace();
  live.set_epoch(epoch());
  live.mutable_job()->Swap(prepared.mutable_job());
  live.mutable_shards()->Swap(prepared.mutable_shards());
  workers_.recheck_nodes();
  if (record_) {
    checkpointer_.emplace(epoch_, running_, *record_, bad_rows_, [this](Time began) {
      if (stream_) stream_->note_checkpoints(began);
    });
    if (stream_) stream_->note_checkpoints(std::nullopt);
  }
  if (awaiting_tables_) std::exchange(awaiting_tables_, nullptr)();
}

void JobDriver::begin_stage() {
  const auto open = [this] {
    phase_ = Phase::kOpen;
    workers_.begun = true;
    running_.begin_stage();
  };
  if (!checkpointer_ || has_failed() || !std::exchange(wants_checkpoint_, false)) return open();
  phase_ = Phase::kCheckpointing;
  checkpointer_->demand(open);
}

void JobDriver::go_on_with_stream() {
  using Step = StreamDriver::Step;
  // From here on, a worker that joins a waiting stream and refuses it does not make it fail.
  workers_.begun = true;
  const bool checkpoints = std::exchange(wants_checkpoint_, false) && checkpointer_;
  switch (checkpoints ? Step::kCheckpoint : stream_->next()) {
    case Step::kWait:
      return;
    case Step::kTrain:
      return begin_stage();
    case Step::kPublish:
      running_.begin_publishing();
      wants_checkpoint_ = true;
      return begin_stage();
    case Step::kCheckpoint:
      phase_ = Phase::kCheckpointing;
      // The checkpointer may answer at the end of `proceed`, so the next step needs its own turn.
      return checkpointer_->demand(
          [this] { epoch_.wait({}, [this] { phase_ = Phase::kWaiting; }); });
    case Step::kFinish:
      running_.results().bad_rows().summarise();
      return finish(running_.results().summary());
  }
}

void JobDriver::save_partition(pb::Lease lease) {
  const size_t rank = lease.task() % epoch_.shards.size();
  pb::Save save;
  save.set_epoch(epoch());
  *save.mutable_lease() = std::move(lease);
  ++open_saves_;
  const auto answer = [this, update = epoch_.update](const std::vector<pb::SavedPartition>& saved) {
    update([&] {
      running_.partition_saved(saved[0]);
      close_save();
    });
  };
  const auto refuse = [this, update = epoch_.update](const Refusal& refusal) {
    // When a shard's actor ends, its node joins anew, which ends the epoch.
    if (refusal.code == ErrorCode::kRoleIsDown) return;
    update([&] {
      if (!save_failure_) save_failure_ = refusal.message;
      close_save();
    });
  };
  epoch_.membership.ask_all<pb::SavedPartition>(std::span(epoch_.shards).subspan(rank, 1), save,
                                                {answer, refuse});
}

void JobDriver::close_save() {
  if (--open_saves_ == 0 && save_failure_) throw Error("{}", *std::exchange(save_failure_, {}));
}

void JobDriver::end_stage() {
  phase_ = Phase::kClosing;
  running_.end_stage();
  const pb::Stage& stage = running_.stage();
  const std::string& output = running_.job().output();
  Disk& disk = epoch_.context.host.disk;
  if (stage.kind() == pb::Stage::TRAIN) {
    pb::ClosePass pass = running_.stage_run().runs_of_pass();
    pass.set_epoch(epoch());
    if (stream_) stream_->end_round();
    epoch_.ask_shards<pb::PassClosed>(pass, [this](const auto& replies) {
      running_.stage_run().pass_closed(replies);
      advance();
    });
  } else if (stream_) {
    stage.folder().empty() ? advance() : stream_->publish([this] { advance(); });
  } else if (!stage.folder().empty()) {
    const bool is_start = stage.pass() == 0 && validates_starting_model(running_.inputs().plan());
    epoch_.commit([this] { advance(); },
                  [&disk, is_start, folder = stage.folder(), model = running_.results().model()] {
                    // A starting model that is there already keeps its own record of its training.
                    is_start&& holds_model(disk, folder, model_digest(model))
                        ? remove_unsaved_files(disk, folder)
                        : commit_model(disk, folder, model);
                  });
  } else if (stage.kind() == pb::Stage::EVALUATE && stage.part() == pb::Stage::VALID &&
             stage.pass() != running_.results().best_pass() && !output.empty()) {
    epoch_.commit([this] { advance(); },
                  [&disk, output, summary = running_.results().summary()] {
                    require_kept_model(disk, output, summary);
                  });
  } else {
    advance();
  }
}

void JobDriver::advance() {
  const pb::Stage::Kind last = running_.stage().kind();
  if (!running_.stage().folder().empty()) saved_();
  if (!running_.advance()) {
    if (!has_failed() && !record_) epoch_.membership.tables = running_.job();
    return finish(running_.results().summary());
  }
  if (last == pb::Stage::SCAN) workers_.scan_ended();
  // Shards that have trained further can be sent a pass again, but would give a test or a save
  // other results. So a checkpoint comes between any two stages, unless both are passes.
  wants_checkpoint_ = last != pb::Stage::TRAIN || running_.stage().kind() != pb::Stage::TRAIN;
  phase_ = Phase::kWaiting;
}

void JobDriver::fail(const std::string& message) {
  if (!done_) return;
  if (!running_.fail(message) || tables_ != Readiness::kDone || phase_ == Phase::kCheckpointing)
    return finish(running_.results().summary());
  update([this] { begin_stage(); });
}

void JobDriver::finish(const std::optional<pb::Summary>& summary) {
  if (!done_) return;
  bad_rows_.flush();
  output_mark_.remove();
  workers_.dismiss();
  if (stream_) stream_->close();
  const auto waiters = std::exchange(awaiting_checkpoint_, {});
  if (awaiting_tables_) std::exchange(awaiting_tables_, nullptr)();
  std::exchange(done_, nullptr)(summary);
  for (const auto& then : waiters) then(false);
}

}  // namespace troupe
