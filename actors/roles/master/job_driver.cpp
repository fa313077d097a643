#include "actors/roles/master/job_driver.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/mode.hpp"
#include "runtime/job/inherit.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

const pb::Checkpoint* checkpoint_of(const Membership& cluster) {
  return cluster.record ? cluster.record->checkpoint() : nullptr;
}

pb::Plan fit_to_cluster(pb::Plan plan, const Membership& cluster) {
  const uint32_t shards = cluster.roster().shard_count();
  if (shards == 0) throw Error("the master was started with --shards 0, so it cannot train");
  if (const pb::Checkpoint* checkpoint = checkpoint_of(cluster)) {
    pb::Progress progress = checkpoint->progress();
    *progress.mutable_job() = cluster.record->job_of(*checkpoint);
    plan = resumed_plan(std::move(plan), progress);
  } else if (pb::Job& job = *plan.mutable_job(); job.from_last_job()) {
    if (!cluster.last_job()) throw Error("{}", kNoLastJob);
    job.set_partitions(cluster.last_job()->partitions());
  } else if (job.partitions() < shards || (!job.has_partitions() && shards > 1)) {
    job.set_partitions((job.partitions() + shards - 1) / shards * shards);
  }
  if (plan.job().partitions() >= shards) return plan;
  throw Error("the checkpoint has {0} partitions, too few for {1} shards\n  use at most {0} shards",
              plan.job().partitions(), shards);
}

}  // namespace

JobDriver::JobDriver(const Epoch& epoch, pb::Plan plan, Done done)
    : epoch_(epoch),
      record_(epoch.cluster.record),
      done_(std::move(done)),
      resumed_(checkpoint_of(epoch.cluster) != nullptr),
      run_(fit_to_cluster(std::move(plan), epoch.cluster), epoch.node.host),
      wants_checkpoint_(!resumed_) {
  if (!resumed_) return;
  run_.resume(record_->checkpoint()->progress());
  workers_.begun = true;
  spdlog::info("resuming from a checkpoint: {}", describe(record_->checkpoint()->progress()));
}

void JobDriver::start() {
  epoch_.update = [weak = weak_from_this()](const Epoch::Change& change) {
    if (const auto driver = weak.lock()) driver->update(change);
  };
  epoch_.write([this] { logged_ = true; });
  if (!record_ || (record_->recoveries() == 0 && !resumed_)) return;
  epoch_.wait(Seconds(run_.job().recovery_seconds()), [this] {
    const std::string shards = epoch_.cluster.roster().missing(0);
    if (tables_ != Readiness::kNeeded || shards.empty()) return;
    throw Error("it has waited {:g} s for {}", run_.job().recovery_seconds(), shards);
  });
}

/// Changes the job's state, and then does whatever that has made possible.
void JobDriver::update(const Epoch::Change& change) {
  const auto alive = shared_from_this();
  try {
    if (done_) change();
    if (done_ && logged_) proceed();
  } catch (const std::exception& exception) {
    fail(explain(exception));
  }
}

void JobDriver::look_around() {
  update([this] { workers_.look_around(); });
}

void JobDriver::lose(const pb::NodeInfo& node, const std::string& reason) {
  update([&] {
    if (!epoch_.cluster.roster().holds_partitions(node) || tables_ == Readiness::kNeeded)
      return workers_.lose(node);
    if (record_) return finish(std::nullopt);
    abort(fmt::format(
        "{} is lost, and its part of the model with it: {}\n  the job must start again; with "
        "--state it would have gone on",
        node_name(node), reason));
  });
}

void JobDriver::want_task(NodeId node, uint64_t feeder, const Promise<pb::Lease>& lease) {
  update([&] { workers_.want_task(node, feeder, lease); });
}

void JobDriver::task_read(NodeId node, const pb::TaskRead& read) {
  update([&] { run_.task_read(node, read); });
}

void JobDriver::report(const pb::Report& report) {
  update([&] { run_.report(report); });
}

void JobDriver::failure(const pb::Failure& failure) {
  if (failure.has_stage() && failure.stage() != run_.stage().number()) return;
  // In a job that has never worked, it is most likely a wrong address.
  const bool patient =
      (record_ || run_.has_counted()) && run_.silence() < Seconds(run_.job().recovery_seconds());
  if (failure.may_pass() && patient) return spdlog::warn(failure.message());
  update([&] { fail(failure.message()); });
}

void JobDriver::checkpoint(std::function<void(bool)> then) {
  if (!checkpointer_ || run_.has_failed()) return then(false);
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

void JobDriver::when_tables_are_ready(std::function<void()> then) {
  tables_ == Readiness::kDone || run_.stage().kind() == pb::Stage::SCAN
      ? then()
      : void(awaiting_tables_ = std::move(then));
}

void JobDriver::end_epoch() {
  update([this] { finish(std::nullopt); });
}

void JobDriver::abort(const std::string& why) {
  const auto alive = shared_from_this();
  run_.fail(why);
  finish(run_.summary());
}

std::string JobDriver::missing() const {
  const uint32_t workers = gathered_ || resumed_ ? 1 : run_.job().workers();
  const std::string nodes = epoch_.cluster.roster().missing(workers);
  return nodes.empty() && !run_.has_input() ? "a worker that brings files to train on" : nodes;
}

std::string JobDriver::state_of(NodeId node) const {
  if (workers_.is_left_out(node)) return "left out";
  return workers_.begun && (tables_ == Readiness::kDone || phase_ == Phase::kOpen) ? "working"
                                                                                   : "waiting";
}

void JobDriver::proceed() {
  const Roster& roster = epoch_.cluster.roster();
  gathered_ = gathered_ || roster.missing(resumed_ ? 0 : run_.job().workers()).empty();
  if (!gathered_) return;
  // A new job's feeders come before the shards, so that one that they refuse leaves the last job's
  // tables alone. A resumed one has no need to wait for any.
  const bool has_tables = tables_ == Readiness::kDone;
  const bool prepared = ((has_tables || !resumed_) && workers_.prepare(has_tables)) || resumed_;
  if (phase_ == Phase::kWaiting && prepared && run_.has_input()) {
    if (run_.stage().kind() == pb::Stage::SCAN || has_tables) {
      begin_stage();
    } else if (tables_ == Readiness::kNeeded && roster.missing(0).empty()) {
      prepare_shards();
    }
  }
  if (phase_ == Phase::kOpen && run_.is_stage_finished()) {
    end_stage();
    return done_ ? proceed() : void();
  }
  if (checkpointer_ && phase_ != Phase::kClosing && !run_.has_failed()) checkpointer_->proceed();
  if (!done_ || phase_ != Phase::kOpen) return;
  if (run_.stage().kind() != pb::Stage::SAVE) return workers_.hand_out_tasks();
  while (auto lease = run_.lease(NodeId{})) save_partition(std::move(*lease));
}

void JobDriver::prepare_shards() {
  const pb::Job& job = run_.job();
  Membership& cluster = epoch_.cluster;
  if (job.from_last_job() && !resumed_) require_continuable(job, cluster.last_job());
  const bool shared = !job.output().empty() && cluster.roster().nodes().size() > 1;
  const auto mark = shared ? mark_folder(epoch_.node.host.disk, job.output(), epoch()) : nullptr;
  cluster.tables.reset();
  cluster.live.reset();
  run_.fix_order();
  if (job.cache() && cluster.caches().empty())
    spdlog::warn("no node has the role cache, so nothing is cached");
  tables_ = Readiness::kAsked;
  epoch_.shards = cluster.roster().with(pb::SHARD);

  pb::Prepare prepare = preparation(epoch_, job, pb::SHARD);
  prepare.set_state(epoch_.node.settings.state);
  if (record_ && (resumed_ || job.from_last_job())) {
    *prepare.mutable_tables() = (resumed_ ? record_->checkpoint() : record_->finished())->tables();
    prepare.set_resumes(resumed_);
    // In sync mode all must be at one step. An older checkpoint may not know all of the tasks.
    prepare.set_may_keep(!resumed_ ||
                         (parse_mode(job.mode()) != Mode::kSync && !record_->has_fallen_back()));
  }
  epoch_.ask_shards<pb::Prepared>(prepare,
                                  [this, mark](const auto& replies) { shards_prepared(replies); });
}

void JobDriver::shards_prepared(const std::vector<pb::Prepared>& replies) {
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
  pb::Prepare prepared = preparation(epoch_, run_.job(), pb::SHARD);
  pb::Live& live = epoch_.cluster.live.emplace();
  live.set_epoch(epoch());
  live.mutable_job()->Swap(prepared.mutable_job());
  live.mutable_shards()->Swap(prepared.mutable_shards());
  workers_.look_around();
  if (record_) checkpointer_.emplace(epoch_, run_, *record_);
  if (awaiting_tables_) std::exchange(awaiting_tables_, nullptr)();
}

void JobDriver::begin_stage() {
  const auto open = [this] {
    phase_ = Phase::kOpen;
    workers_.begun = true;
    run_.begin_stage();
  };
  if (!checkpointer_ || run_.has_failed() || !std::exchange(wants_checkpoint_, false))
    return open();
  phase_ = Phase::kCheckpointing;
  checkpointer_->demand(open);
}

void JobDriver::save_partition(pb::Lease lease) {
  const size_t rank = lease.task() % epoch_.shards.size();
  pb::Save save;
  save.set_epoch(epoch());
  *save.mutable_lease() = std::move(lease);
  epoch_.ask_shards<pb::SavedPartition>(
      rank, rank + 1, save, [this](const auto& saved) { run_.partition_saved(saved[0]); });
}

void JobDriver::end_stage() {
  phase_ = Phase::kClosing;
  run_.end_stage();
  const pb::Stage& stage = run_.stage();
  if (stage.kind() == pb::Stage::TRAIN) {
    pb::ClosePass pass = run_.runs_of_pass();
    pass.set_epoch(epoch());
    epoch_.ask_shards<pb::PassClosed>(pass, [this](const auto& replies) {
      run_.pass_closed(replies);
      advance();
    });
  } else if (!stage.folder().empty()) {
    epoch_.write([this] { advance(); },
                 [host = epoch_.node.host, folder = stage.folder(), model = run_.model()] {
                   commit_model(host.disk, folder, model);
                 });
  } else {
    advance();
  }
}

void JobDriver::advance() {
  const pb::Stage::Kind last = run_.stage().kind();
  if (!run_.advance()) {
    if (!run_.has_failed() && !record_) epoch_.cluster.tables = run_.job();
    return finish(run_.summary());
  }
  if (last == pb::Stage::SCAN) workers_.scan_ended();
  // A pass can be replayed to shards that are past it. A test or a save cannot.
  wants_checkpoint_ = last != pb::Stage::TRAIN || run_.stage().kind() != pb::Stage::TRAIN;
  phase_ = Phase::kWaiting;
}

void JobDriver::fail(const std::string& message) {
  if (!done_) return;
  if (!run_.fail(message) || tables_ != Readiness::kDone || phase_ == Phase::kCheckpointing)
    return finish(run_.summary());
  update([this] { begin_stage(); });
}

void JobDriver::finish(const std::optional<pb::Summary>& summary) {
  if (!done_) return;
  workers_.dismiss();
  const auto waiters = std::exchange(awaiting_checkpoint_, {});
  if (awaiting_tables_) std::exchange(awaiting_tables_, nullptr)();
  std::exchange(done_, nullptr)(summary);
  for (const auto& then : waiters) then(false);
}

}  // namespace troupe
