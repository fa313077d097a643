#include <spdlog/spdlog.h>

#include "actors/roles/master/job_scheduler.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/master/cluster/log_tail.hpp"

namespace troupe {
namespace {

/// After this long with no news, and then as often, the master says what everyone is waiting for.
constexpr std::chrono::seconds kStallWarning{30};

class MasterState {
 public:
  MasterState(Master::pointer self, std::shared_ptr<Node> node)
      : self_(self),
        node_(std::move(node)),
        membership_(self, *node_,
                    {[this](const auto& who) { joined(who); },
                     [this](const auto& who, const auto& reason) { left(who, reason); }}),
        news_(node_->settings.info.address().empty() ? spdlog::level::debug : spdlog::level::info) {
    on_down(self, [this](const caf::actor_addr& who, const std::string& reason) {
      jobs_.lose_client(who);
      launchers_.erase(who.id());
      if (const auto id = membership_.find(who)) membership_.remove(*id, reason);
    });
    after(self_, kStallWarning, [this] { tick(); });
  }

  JobScheduler& jobs() { return jobs_; }

  Promise<pb::Welcome> join(const pb::NodeInfo& node) {
    auto welcome = promise_of<pb::Welcome>(self_);
    membership_.admit(node, sender(), welcome);
    return welcome;
  }

  caf::result<pb::Live> live() const {
    if (!membership_.live) return to_error("the shards hold no model now");
    return *membership_.live;
  }

  pb::ClusterStatus status(const pb::StatusRequest& request) const {
    pb::ClusterStatus status = jobs_.status(request.token());
    for (const auto& [id, info] : membership_.roster().nodes()) {
      if (!request.with_nodes()) break;
      auto& node = *status.add_nodes();
      *node.mutable_info() = info;
      const bool spare = membership_.roster().is_spare(info) && info.roles_size() == 1;
      node.set_state(spare ? "spare" : driver() != nullptr ? driver()->state_of(id) : "idle");
    }
    if (request.with_health()) add_health(status);
    if (node_->settings.log) node_->settings.log->read(request, status);
    return status;
  }

  void hear(pb::Vitals vitals) {
    if (const auto node = membership_.find(sender().address()))
      membership_.health.hear(*node, std::move(vitals));
  }

  pb::Ready hear(const pb::Launched& launched) {
    membership_.health.hear(launched);
    if (launchers_.emplace(sender().id(), sender()).second) self_->monitor(sender());
    return {};
  }

  Promise<pb::Checkpointed> checkpoint_now() {
    auto answer = promise_of<pb::Checkpointed>(self_);
    jobs_.checkpoint([answer](bool taken) {
      pb::Checkpointed checkpointed;
      checkpointed.set_taken(taken);
      deliver(answer)(checkpointed);
    });
    return answer;
  }

  Promise<pb::Ready> stop() {
    auto stopped = promise_of<pb::Ready>(self_);
    jobs_.stop([this, stopped] {
      deliver(stopped)({});
      for (const auto& [id, launcher] : launchers_)
        tell(self_, caf::actor_cast<Member>(launcher), pb::Exit());
      // This node is last: when it ends, nothing more is sent.
      for (const auto& [id, node] : membership_.roster().nodes()) {
        if (id != id_of(node_->settings.info))
          tell(self_, membership_.reach<Member>(id), pb::Exit());
      }
      tell(self_, node_->reach<Member>(node_->settings.info), pb::Exit());
    });
    return stopped;
  }

  Promise<pb::Lease> lease(const pb::LeaseRequest& request) {
    auto lease = promise_of<pb::Lease>(self_);
    if (const auto node = sender_in(request.epoch())) {
      driver()->want_task(*node, request.feeder(), lease);
    } else {
      refuse(lease)(kOtherEpoch);
    }
    return lease;
  }

  void task_read(const pb::TaskRead& read) {
    if (const auto node = sender_in(read.epoch())) driver()->task_read(*node, read);
  }

  void finished(const pb::Finished& finished) {
    membership_.health.note_report();
    if (is_running(finished.epoch())) driver()->report(finished.report());
  }

  void failure(pb::Failure failure) {
    const auto node = sender_in(failure.epoch());
    if (!node) return;
    failure.set_message(with_origin(failure.message(), membership_.roster().nodes().at(*node)));
    driver()->failure(failure);
  }

 private:
  JobDriver* driver() const { return jobs_.driver(); }
  caf::actor sender() const { return node_->board.node_of(self_->current_sender()); }
  bool is_running(uint64_t epoch) const {
    return driver() != nullptr && epoch == driver()->epoch();
  }
  std::optional<NodeId> sender_in(uint64_t epoch) const {
    return is_running(epoch) ? membership_.find(sender().address()) : std::nullopt;
  }

  void add_health(pb::ClusterStatus& status) const {
    constexpr size_t kMaxSlots = 256;
    membership_.health.describe(status);
    status.set_shards(membership_.roster().shard_count());
    *status.mutable_history() = jobs_.history();
    if (membership_.record) status.set_recoveries(membership_.record->recoveries());
    if (driver() == nullptr) return;
    status.set_model(driver()->run().job().graph().name());
    Schema schema = schema_of(driver()->run().job().input());
    for (const FloatSlot& slot : schema.float_slots) schema.id_slots.push_back(slot.name);
    schema.id_slots.resize(std::min(schema.id_slots.size(), kMaxSlots));
    status.mutable_slots()->Add(schema.id_slots.begin(), schema.id_slots.end());
  }

  void joined(const pb::NodeInfo& node) {
    spdlog::log(news_, "{} has joined{}", node_name(node),
                jobs_.missing().empty() ? "" : "; waiting for " + jobs_.missing());
    if (driver() != nullptr) driver()->look_around();
  }

  void left(const pb::NodeInfo& node, const std::string& reason) {
    const bool is_loss = membership_.roster().holds_partitions(node) ||
                         (driver() != nullptr && !membership_.roster().is_spare(node));
    if (!jobs_.is_stopping())
      spdlog::log(is_loss ? spdlog::level::warn : news_, "{} has left: {}", node_name(node),
                  reason);
    if (driver() != nullptr) driver()->lose(node, reason);
  }

  void tick() {
    after(self_, kStallWarning, [this] { tick(); });
    const pb::ClusterStatus now = status({});
    if (now.state() == pb::ClusterStatus::WAITING) return spdlog::info(now.job().doing());
    if (driver() == nullptr || driver()->run().silence() < kStallWarning) return;
    spdlog::warn("no progress for {:.0f} s: {}", driver()->run().silence().count(),
                 now.job().doing());
    for (const auto& [id, node] : membership_.roster().nodes()) {
      ask(
          self_, membership_.reach<Member>(id), pb::Describe(),
          [name = node_name(node)](const pb::Doing& it) {
            spdlog::warn("{}: {}", name, it.what());
          },
          [](const std::string&) {});
    }
  }

  Master::pointer self_;
  std::shared_ptr<Node> node_;
  Membership membership_;
  /// Comings and goings are no news in a process that is alone.
  spdlog::level::level_enum news_;
  JobScheduler jobs_{self_, node_, membership_, news_};
  std::map<caf::actor_id, caf::actor> launchers_;
};

Master::behavior_type master_behavior(Master::pointer self, const std::shared_ptr<Node>& node) {
  explain_exceptions(self);
  auto state = std::make_shared<MasterState>(self, node);
  return {[state](const pb::Join& join) { return state->join(join.node()); },
          [state](const pb::Submit& submit) { return state->jobs().submit(submit); },
          [state](const pb::LastJobRequest&) { return state->jobs().last_job(); },
          [state](const pb::LiveRequest&) { return state->live(); },
          [state](const pb::StatusRequest& request) { return state->status(request); },
          [state](const pb::Cancel& request) { return state->jobs().cancel(request); },
          [state](const pb::CheckpointNow&) { return state->checkpoint_now(); },
          [state](const pb::Stop&) { return state->stop(); },
          [state](const pb::Resize& request) { return state->jobs().resize(request.shards()); },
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
