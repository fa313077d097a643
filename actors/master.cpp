#include <spdlog/spdlog.h>

#include "actors/job_driver.hpp"
#include "runtime/cluster/job_queue.hpp"
#include "runtime/cluster/log_tail.hpp"
#include "runtime/job/inherit.hpp"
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
        cluster_{Roster(node_->settings.info.cluster(), node_->settings.shards)},
        epoch_(node_->settings.info.id()),
        news_(node_->settings.info.address().empty() ? spdlog::level::debug : spdlog::level::info) {
    on_down(self, [this](const caf::actor_addr& who, const std::string& reason) {
      std::erase_if(followers_, [&](const auto& follower) {
        if (follower.second.client == who) jobs_.detach(follower.first);
        return follower.second.client == who;
      });
      if (const auto id = find_node(who)) remove(*id, reason);
    });
    last_job_.set_doing("no job has come yet");
    after(self_, kPatience, [this] { tick(); });
  }

  Promise<pb::Welcome> join(const pb::NodeInfo& node) {
    auto welcome = promise_of<pb::Welcome>(self_);
    admit(node, sender(), welcome);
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
    start_next();
    return summary;
  }

  caf::result<pb::LastJob> last_job() const {
    if (jobs_.jobs().empty() && !cluster_.tables) return to_error(kNoLastJob);
    pb::LastJob last;
    *last.mutable_job() = jobs_.jobs().size() > 1 ? jobs_.jobs().back().plan.job()
                          : driver_               ? driver_->run().job()
                                                  : cluster_.tables.value();
    return last;
  }

  pb::ClusterStatus status(const pb::StatusRequest& request) const {
    pb::ClusterStatus status;
    pb::Status& job = *status.mutable_job() = driver_ ? driver_->run().status() : last_job_;
    const std::string missing = driver_ ? driver_->missing() : cluster_.roster.missing(0);
    status.set_state(!missing.empty() ? "waiting" : driver_ ? "running" : "idle");
    if (!missing.empty()) job.set_doing("waiting for " + missing);
    status.set_queued_jobs(static_cast<uint32_t>(jobs_.jobs().size()) - (driver_ ? 1 : 0));
    const size_t before = jobs_.place_of(request.token());
    if (driver_) status.set_job_number(jobs_.jobs()[before].number);
    if (before > 0) {
      status.set_state("waiting");
      job.set_doing(fmt::format("waiting for {} earlier job{}", before, before > 1 ? "s" : ""));
    }
    for (const auto& [id, info] : cluster_.roster.nodes()) {
      if (!request.with_nodes()) break;
      auto& node = *status.add_nodes();
      *node.mutable_info() = info;
      node.set_state(driver_ ? driver_->state_of(id) : "idle");
    }
    if (node_->settings.log) node_->settings.log->read(request, status);
    return status;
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
    job == jobs.begin() ? driver_->abort(summary.failure())
                        : tell_followers(static_cast<size_t>(job - jobs.begin()), summary);
    return cancelled;
  }

  Promise<pb::Ready> stop() {
    auto stopped = promise_of<pb::Ready>(self_);
    stopping_ = true;
    if (driver_) driver_->abort(kStopped);
    stopped.deliver(pb::Ready());
    // This node is last: when it ends, nothing more is sent.
    const NodeId own = id_of(node_->settings.info);
    for (const auto& [id, handle] : cluster_.handles) {
      if (id != own) tell(self_, cluster_.reach<Member>(id), pb::Exit());
    }
    tell(self_, node_->reach<Member>(node_->settings.info), pb::Exit());
    return stopped;
  }

  Promise<pb::Lease> lease(const pb::LeaseRequest& request) {
    auto lease = promise_of<pb::Lease>(self_);
    const auto node = find_node(sender().address());
    if (node && is_running(request.epoch())) {
      driver_->want_task(*node, lease);
    } else {
      refuse(lease)(kOtherJob);
    }
    return lease;
  }

  void task_read(const pb::TaskRead& read) {
    if (is_running(read.epoch())) driver_->task_read(read);
  }

  void finished(const pb::Finished& finished) {
    if (is_running(finished.epoch())) driver_->report(finished.report());
  }

  void failure(pb::Failure failure) {
    const auto node = find_node(sender().address());
    if (!node || !is_running(failure.epoch())) return;
    failure.set_message(with_origin(failure.message(), cluster_.roster.nodes().at(*node)));
    driver_->failure(failure);
  }

 private:
  static constexpr const char* kStopped = "the cluster was stopped";
  struct Follower {
    caf::strong_actor_ptr client;
    Promise<pb::Summary> summary;
  };

  caf::actor sender() const { return node_->board.node_of(self_->current_sender()); }
  bool is_running(uint64_t epoch) const { return driver_ && epoch == epoch_; }

  std::optional<NodeId> find_node(const caf::actor_addr& handle) const {
    for (const auto& [id, known] : cluster_.handles) {
      if (known == handle) return id;
    }
    return std::nullopt;
  }

  void admit(const pb::NodeInfo& node, const caf::actor& handle, Promise<pb::Welcome> welcome) {
    const auto turn_away = [=](const std::string& why) {
      spdlog::warn("refused {}: {}", node_name(node), why);
      pb::Welcome refusal;
      refusal.set_refusal(why);
      deliver(welcome)(refusal);
    };
    if (const auto objection = cluster_.roster.objection(node)) return turn_away(*objection);
    if (const pb::NodeInfo* rival = cluster_.roster.rival_of(node)) {
      // If the rival's machine has died, this fails when its silence is noticed.
      return ask(
          self_, cluster_.reach<Member>(id_of(*rival)), pb::Describe(),
          [=, name = node_name(*rival)](const pb::Doing&) {
            turn_away(fmt::format("{} is running already\n  give each shard its own --rank", name));
          },
          [=, this, id = id_of(*rival)](const std::string& reason) {
            remove(id, reason);
            admit(node, handle, welcome);
          });
    }
    remove(id_of(node), "it has connected anew");
    cluster_.roster.add(node);
    self_->monitor(cluster_.handles[id_of(node)] = handle);
    welcome.deliver(pb::Welcome());
    const std::string missing = driver_ ? driver_->missing() : cluster_.roster.missing(0);
    spdlog::log(news_, "{} has joined{}", node_name(node),
                missing.empty() ? "" : "; waiting for " + missing);
    if (has_role(node, pb::SHARD)) list_servers();
    if (driver_) driver_->look_around();
  }

  void remove(NodeId id, const std::string& reason) {
    if (cluster_.handles.erase(id) == 0) return;
    const pb::NodeInfo node = cluster_.roster.nodes().at(id);
    cluster_.roster.remove(id);
    if (!stopping_) spdlog::warn("{} has left: {}", node_name(node), reason);
    if (has_role(node, pb::SHARD)) {
      cluster_.tables.reset();
      list_servers();
    }
    if (driver_) driver_->lose(node, reason);
  }

  void list_servers() {
    pb::KvServers servers;
    if (cluster_.roster.missing(0).empty()) {
      for (pb::NodeInfo& shard : cluster_.roster.with(pb::SHARD)) {
        *servers.add_nodes() = std::move(shard);
      }
    }
    tell(self_, node_->reach<KvDirectory>(node_->settings.info), std::move(servers));
  }

  void start_next() {
    while (!driver_ && !jobs_.jobs().empty()) {
      try {
        if (stopping_) throw Error("{}", kStopped);
        driver_ = std::make_shared<JobDriver>(self_, *node_, cluster_, jobs_.jobs().front().plan,
                                              ++epoch_, [this](const pb::Summary& summary) {
                                                end_job(summary);
                                                start_next();
                                              });
      } catch (const std::exception& exception) {
        pb::Summary summary;
        summary.set_failure(explain(exception));
        end_job(summary);
        continue;
      }
      spdlog::log(news_, "job {} starts, with model {}", jobs_.jobs().front().number,
                  driver_->run().job().graph().name());
      return driver_->look_around();
    }
  }

  void end_job(const pb::Summary& summary) {
    last_job_.set_records_trained(driver_ ? driver_->run().status().records_trained() : 0);
    const std::string cause = summary.failure().substr(0, summary.failure().find('\n'));
    last_job_.set_doing(fmt::format("job {} {}", jobs_.jobs().front().number,
                                    summary.has_failure() ? "failed: " + cause : "finished"));
    driver_ = nullptr;
    spdlog::log(news_, last_job_.doing());
    tell_followers(0, summary);
  }

  void tell_followers(size_t place, const pb::Summary& summary) {
    for (const JobQueue::Token token : jobs_.finish(place, summary)) {
      if (auto follower = followers_.extract(token)) follower.mapped().summary.deliver(summary);
    }
  }

  void tick() {
    after(self_, kPatience, [this] { tick(); });
    const pb::ClusterStatus now = status({});
    if (now.state() == "waiting") return spdlog::info(now.job().doing());
    if (!driver_ || driver_->run().silence() < kPatience) return;
    spdlog::warn("no progress for {:.0f} s: {}", driver_->run().silence().count(),
                 now.job().doing());
    for (const auto& [id, node] : cluster_.roster.nodes()) {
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
  /// It starts from the node's random id, so that no earlier master's job has had it.
  uint64_t epoch_;
  /// Comings and goings are no news in a process that is alone.
  spdlog::level::level_enum news_;
  JobQueue jobs_;
  std::map<JobQueue::Token, Follower> followers_;
  std::shared_ptr<JobDriver> driver_;
  pb::Status last_job_;
  bool stopping_ = false;
};

Master::behavior_type master_behavior(Master::pointer self, const std::shared_ptr<Node>& node) {
  auto state = std::make_shared<MasterState>(self, node);
  return {[state](const pb::Join& join) { return state->join(join.node()); },
          [state](const pb::Submit& submit) { return state->submit(submit); },
          [state](const pb::LastJobRequest&) { return state->last_job(); },
          [state](const pb::StatusRequest& request) { return state->status(request); },
          [state](const pb::Cancel& request) { return state->cancel(request); },
          [state](const pb::Stop&) { return state->stop(); },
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
