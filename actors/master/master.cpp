#include <spdlog/spdlog.h>

#include "actors/master/resizer.hpp"
#include "runtime/cluster/job_queue.hpp"
#include "runtime/cluster/log_tail.hpp"
#include "runtime/data/format.hpp"
#include "runtime/job/inherit.hpp"
#include "runtime/storage/checkpoint.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

/// After this long with no news, and then as often, the master says what everyone is waiting for.
constexpr std::chrono::seconds kPatience{30};

class MasterState {
 public:
  MasterState(Master::pointer self, std::shared_ptr<Node> node)
      : self_(self),
        node_(std::move(node)),
        cluster_(self, *node_,
                 {[this](const auto& who) { joined(who); },
                  [this](const auto& who, const auto& reason) { left(who, reason); }}),
        epoch_(node_->settings.info.id()),
        news_(node_->settings.info.address().empty() ? spdlog::level::debug : spdlog::level::info),
        jobs_(node_->ledger.get(), !node_->settings.one_job) {
    on_down(self, [this](const caf::actor_addr& who, const std::string& reason) {
      std::erase_if(followers_, [&](const auto& follower) {
        if (follower.second.client == who) jobs_.detach(follower.first);
        return follower.second.client == who;
      });
      launchers_.erase(who.id());
      if (const auto id = cluster_.find(who)) cluster_.remove(*id, reason);
    });
    last_job_.set_doing("no job has come yet");
    after(self_, kPatience, [this] { tick(); });
    start_next();
  }

  Promise<pb::Welcome> join(const pb::NodeInfo& node) {
    auto welcome = promise_of<pb::Welcome>(self_);
    cluster_.admit(node, sender(), welcome);
    return welcome;
  }

  Promise<pb::Summary> submit(const pb::Submit& submit) {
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

  caf::result<pb::LastJob> last_job() const {
    const std::optional<pb::Job> job = jobs_.jobs().size() > 1 ? jobs_.jobs().back().plan.job()
                                       : driver_               ? driver_->run().job()
                                                               : cluster_.parent_job();
    if (!job) return to_error(kNoLastJob);
    pb::LastJob last;
    *last.mutable_job() = *job;
    return last;
  }

  caf::result<pb::Live> live() const {
    if (!cluster_.live) return to_error("the shards hold no model now");
    return *cluster_.live;
  }

  pb::ClusterStatus status(const pb::StatusRequest& request) const {
    pb::ClusterStatus status;
    pb::Status& job = *status.mutable_job() = driver_ ? driver_->run().status() : last_job_;
    const std::string missing = this->missing();
    status.set_state(!missing.empty() ? "waiting" : driver_ ? "running" : "idle");
    if (!missing.empty()) job.set_doing("waiting for " + missing);
    status.set_queued_jobs(static_cast<uint32_t>(jobs_.jobs().size()) - (driver_ ? 1 : 0));
    const size_t before = jobs_.place_of(request.token());
    if (driver_) status.set_job_number(jobs_.jobs()[before].number);
    if (before > 0) {
      status.set_state("waiting");
      job.set_doing(fmt::format("waiting for {} earlier job{}", before, before > 1 ? "s" : ""));
    }
    for (const auto& [id, info] : cluster_.roster().nodes()) {
      if (!request.with_nodes()) break;
      auto& node = *status.add_nodes();
      *node.mutable_info() = info;
      const bool spare = cluster_.roster().is_spare(info) && info.roles_size() == 1;
      node.set_state(spare ? "spare" : driver_ ? driver_->state_of(id) : "idle");
    }
    if (request.with_health()) add_health(status);
    if (node_->settings.log) node_->settings.log->read(request, status);
    return status;
  }

  Promise<pb::Resized> resize(const pb::Resize& request) {
    auto resized = promise_of<pb::Resized>(self_);
    resizer_.resize(request.shards(), resized);
    return resized;
  }

  void hear(pb::Vitals vitals) {
    if (const auto node = cluster_.find(sender().address()))
      cluster_.health.hear(*node, std::move(vitals));
  }

  pb::Ready hear(const pb::Launched& launched) {
    cluster_.health.hear(launched);
    if (launchers_.emplace(sender().id(), sender()).second) self_->monitor(sender());
    return {};
  }

  pb::Cancelled cancel(const pb::Cancel& request) {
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

  Promise<pb::Checkpointed> checkpoint_now() {
    auto answer = promise_of<pb::Checkpointed>(self_);
    checkpoint([answer](bool taken) {
      pb::Checkpointed checkpointed;
      checkpointed.set_taken(taken);
      deliver(answer)(checkpointed);
    });
    return answer;
  }

  Promise<pb::Ready> stop() {
    auto stopped = promise_of<pb::Ready>(self_);
    stopping_ = true;
    checkpoint([this, stopped](bool /*taken*/) {
      if (keeps_jobs()) suspend_jobs();
      if (driver_) driver_->abort(kStopped);
      save([this, stopped] {
        deliver(stopped)({});
        for (const auto& [id, launcher] : launchers_)
          tell(self_, caf::actor_cast<Member>(launcher), pb::Exit());
        // This node is last: when it ends, nothing more is sent.
        for (const auto& [id, node] : cluster_.roster().nodes()) {
          if (id != id_of(node_->settings.info))
            tell(self_, cluster_.reach<Member>(id), pb::Exit());
        }
        tell(self_, node_->reach<Member>(node_->settings.info), pb::Exit());
      });
    });
    return stopped;
  }

  Promise<pb::Lease> lease(const pb::LeaseRequest& request) {
    auto lease = promise_of<pb::Lease>(self_);
    if (const auto node = sender_in(request.epoch())) {
      driver_->want_task(*node, request.feeder(), lease);
    } else {
      refuse(lease)(kOtherEpoch);
    }
    return lease;
  }

  void task_read(const pb::TaskRead& read) {
    if (const auto node = sender_in(read.epoch())) driver_->task_read(*node, read);
  }

  void finished(const pb::Finished& finished) {
    cluster_.health.note_report();
    if (is_running(finished.epoch())) driver_->report(finished.report());
  }

  void failure(pb::Failure failure) {
    const auto node = sender_in(failure.epoch());
    if (!node) return;
    failure.set_message(with_origin(failure.message(), cluster_.roster().nodes().at(*node)));
    driver_->failure(failure);
  }

 private:
  static constexpr const char* kStopped = "the cluster was stopped";
  struct Follower {
    caf::strong_actor_ptr client;
    Promise<pb::Summary> summary;
  };

  caf::actor sender() const { return node_->board.node_of(self_->current_sender()); }
  bool is_running(uint64_t epoch) const { return driver_ && epoch == driver_->epoch(); }
  std::optional<NodeId> sender_in(uint64_t epoch) const {
    return is_running(epoch) ? cluster_.find(sender().address()) : std::nullopt;
  }
  std::string missing() const {
    return driver_ ? driver_->missing() : cluster_.roster().missing(0);
  }

  void add_health(pb::ClusterStatus& status) const {
    constexpr size_t kMaxSlots = 256;
    cluster_.health.describe(status);
    status.set_shards(cluster_.roster().shard_count());
    *status.mutable_history() = driver_ ? driver_->run().history() : last_history_;
    if (cluster_.record) status.set_recoveries(cluster_.record->recoveries());
    if (!driver_) return;
    status.set_model(driver_->run().job().graph().name());
    Schema schema = schema_of(driver_->run().job().input());
    for (const FloatSlot& slot : schema.float_slots) schema.id_slots.push_back(slot.name);
    schema.id_slots.resize(std::min(schema.id_slots.size(), kMaxSlots));
    status.mutable_slots()->Add(schema.id_slots.begin(), schema.id_slots.end());
  }

  void joined(const pb::NodeInfo& node) {
    spdlog::log(news_, "{} has joined{}", node_name(node),
                missing().empty() ? "" : "; waiting for " + missing());
    if (driver_) driver_->look_around();
  }

  void left(const pb::NodeInfo& node, const std::string& reason) {
    const bool is_loss =
        cluster_.roster().holds_partitions(node) || (driver_ && !cluster_.roster().is_spare(node));
    if (!stopping_)
      spdlog::log(is_loss ? spdlog::level::warn : news_, "{} has left: {}", node_name(node),
                  reason);
    if (driver_) driver_->lose(node, reason);
  }

  bool keeps_jobs() const { return node_->ledger && !node_->settings.one_job; }

  /// They stay in the ledger as they are.
  void suspend_jobs() {
    pb::Summary summary;
    summary.set_failure(
        fmt::format("{}\n  the job goes on when the cluster is started again", kStopped));
    for (auto& [token, follower] : std::exchange(followers_, {})) follower.summary.deliver(summary);
    driver_ = nullptr;
  }

  void checkpoint(const std::function<void(bool)>& then) {
    driver_ ? driver_->checkpoint(then) : then(false);
  }

  /// Commits the ledger. What is then told is true even if that fails.
  void save(const std::function<void()>& then) {
    commit(self_, *node_, {}, then, [then](const std::string& reason) {
      spdlog::warn(reason);
      then();
    });
  }

  void start_next() {
    while (!driver_ && !jobs_.jobs().empty() && !(stopping_ && keeps_jobs())) {
      const pb::Plan& plan = jobs_.jobs().front().plan;
      begin_epoch([&] {
        if (stopping_) throw Error("{}", kStopped);
        refuse_to_drop_work(plan);
        const std::string& output = plan.job().output();
        if (!output.empty()) output_claim_ = claim_folder(node_->host.disk, output);
        spdlog::log(news_, "job {} starts, with model {}", jobs_.jobs().front().number,
                    plan.job().graph().name());
        recorded_ = cluster_.record.has_value();
        if (recorded_) cluster_.record->begin(plan);
      });
    }
  }

  void refuse_to_drop_work(const pb::Plan& plan) const {
    const auto objection = cluster_.record ? cluster_.record->objection(plan) : std::nullopt;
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

  /// The job ends if `first` throws.
  void begin_epoch(const std::function<void()>& first) {
    try {
      first();
      const uint64_t epoch = node_->ledger ? node_->ledger->raise_epoch() : ++epoch_;
      driver_ = std::make_shared<JobDriver>(Epoch{self_, *node_, cluster_, epoch},
                                            jobs_.jobs().front().plan,
                                            [this](const std::optional<pb::Summary>& summary) {
                                              summary ? end_job(*summary) : begin_epoch([this] {
                                                if (!resizer_.is_moving())
                                                  cluster_.record->note_recovery();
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

  void end_job(pb::Summary summary) {
    last_job_.set_records_trained(driver_ ? driver_->run().status().records_trained() : 0);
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
    JobRecord& record = *cluster_.record;
    summary.set_recoveries(record.recoveries());
    if (summary.has_failure() || !node_->settings.one_job) record.end(summary.has_failure());
    if (cancelled) {
      record.forget();
      remove_checkpoints(epoch);
    }
    tell_followers(0, summary);
  }

  void leave_history(const std::string& folder) {
    if (folder.empty() || last_history_.empty()) return;
    ask(
        self_, node_->scribe, Chore{[&disk = node_->host.disk, folder, samples = last_history_] {
          write_history(disk, folder, samples);
        }},
        [](const pb::Ready&) {},
        [](const std::string& reason) { spdlog::warn("the model has no history: {}", reason); });
  }

  void remove_checkpoints(uint64_t epoch) {
    pb::Prune prune = cluster_.record->kept();
    prune.set_epoch(epoch);
    commit(
        self_, *node_,
        [prune, ledger = node_->ledger, host = node_->host, state = node_->settings.state] {
          ledger->commit();
          prune_checkpoints(host.disk, state, {}, prune);
        },
        [this, prune] {
          for (const pb::NodeInfo& shard : cluster_.roster().with(pb::SHARD)) {
            tell(self_, cluster_.reach<Shard>(id_of(shard)), prune);
          }
        },
        [](const std::string& reason) { spdlog::warn("checkpoints stay: {}", reason); });
  }

  void tell_followers(size_t place, const pb::Summary& summary) {
    save([this, summary, tokens = jobs_.finish(place, summary)] {
      for (const JobQueue::Token token : tokens) {
        if (auto follower = followers_.extract(token)) follower.mapped().summary.deliver(summary);
      }
    });
  }

  void tick() {
    after(self_, kPatience, [this] { tick(); });
    const pb::ClusterStatus now = status({});
    if (now.state() == "waiting") return spdlog::info(now.job().doing());
    if (!driver_ || driver_->run().silence() < kPatience) return;
    spdlog::warn("no progress for {:.0f} s: {}", driver_->run().silence().count(),
                 now.job().doing());
    for (const auto& [id, node] : cluster_.roster().nodes()) {
      ask(
          self_, cluster_.reach<Member>(id), pb::Describe(),
          [name = node_name(node)](const pb::Doing& it) {
            spdlog::warn("{}: {}", name, it.what());
          },
          [](const std::string&) {});
    }
  }

  Master::pointer self_;
  std::shared_ptr<Node> node_;
  Cluster cluster_;
  /// With no ledger. It starts from the node's random id, so that no earlier master has had it.
  uint64_t epoch_;
  /// Comings and goings are no news in a process that is alone.
  spdlog::level::level_enum news_;
  JobQueue jobs_;
  std::map<JobQueue::Token, Follower> followers_;
  std::shared_ptr<JobDriver> driver_;
  Resizer resizer_{self_, *node_, cluster_, driver_};
  std::map<caf::actor_id, caf::actor> launchers_;
  std::shared_ptr<void> output_claim_;
  /// Whether the ledger's record is of the running job.
  bool recorded_ = false;
  bool cancelled_ = false;
  pb::Status last_job_;
  History::Samples last_history_;
  bool stopping_ = false;
};

Master::behavior_type master_behavior(Master::pointer self, const std::shared_ptr<Node>& node) {
  explain_exceptions(self);
  auto state = std::make_shared<MasterState>(self, node);
  return {[state](const pb::Join& join) { return state->join(join.node()); },
          [state](const pb::Submit& submit) { return state->submit(submit); },
          [state](const pb::LastJobRequest&) { return state->last_job(); },
          [state](const pb::LiveRequest&) { return state->live(); },
          [state](const pb::StatusRequest& request) { return state->status(request); },
          [state](const pb::Cancel& request) { return state->cancel(request); },
          [state](const pb::CheckpointNow&) { return state->checkpoint_now(); },
          [state](const pb::Stop&) { return state->stop(); },
          [state](const pb::Resize& request) { return state->resize(request); },
          [state](const pb::Launched& launched) { return state->hear(launched); },
          [state](pb::Vitals& vitals) { state->hear(std::move(vitals)); },
          [state](const pb::LeaseRequest& request) { return state->lease(request); },
          [state](const pb::TaskRead& read) { state->task_read(read); },
          [state](const pb::Finished& finished) { state->finished(finished); },
          [state](pb::Failure& failure) { state->failure(std::move(failure)); },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

Master spawn_master(const std::shared_ptr<Node>& node) {
  return node->system.spawn(master_behavior, node);
}

}  // namespace troupe
