#include "actors/roles/master/actor_io.hpp"
#include "runtime/job/inherit.hpp"
#include "runtime/master/control/master_control.hpp"

namespace troupe {
namespace {

/// Turns the master's messages into calls of its MasterControl, and promises into callbacks.
class MasterState {
 public:
  MasterState(Master::pointer self, const std::shared_ptr<Node>& node)
      : self_(self),
        node_(node),
        io_(self, node),
        control_({.io = io_,
                  .host = node->host,
                  .own_node = node->settings.info,
                  .shards = node->settings.shards,
                  .state = node->settings.state,
                  .ledger = node->ledger,
                  .checkpoint_interval = node->settings.checkpoint_interval,
                  .one_job = node->settings.one_job,
                  .log = node->settings.log,
                  .allows_pipe = node->settings.allows_pipe}) {
    on_down(self, [this](const caf::actor_addr& who, const std::string& reason) {
      control_.lose_peer(PeerId{who.id()}, reason);
    });
  }

  MasterControl& control() { return control_; }
  /// The connection of the node that the current message came from.
  PeerId sender() const { return PeerId{sending_node().id()}; }

  Promise<pb::Welcome> join(const pb::NodeInfo& node) {
    auto welcome = promise_of<pb::Welcome>(self_);
    control_.join(node, peer(sending_node()), deliver(welcome));
    return welcome;
  }

  Promise<pb::Summary> submit(const pb::Submit& submit) {
    auto summary = promise_of<pb::Summary>(self_);
    control_.jobs().submit(submit, peer(caf::actor_cast<caf::actor>(self_->current_sender())),
                           {deliver(summary), refuse(summary)});
    return summary;
  }

  caf::result<pb::LastJob> last_job(const pb::LastJobRequest& request) {
    const JobScheduler& jobs = control_.jobs();
    const std::optional<pb::Job> job = request.stream() ? jobs.stream_job() : jobs.last_job();
    if (!job && !request.stream()) return to_error(kNoLastJob);
    pb::LastJob last;
    if (job) *last.mutable_job() = *job;
    return last;
  }

  caf::result<pb::Live> live() const {
    if (!control_.live()) return to_error("the shards hold no model now");
    return *control_.live();
  }

  Promise<pb::Checkpointed> checkpoint_now() {
    auto answer = promise_of<pb::Checkpointed>(self_);
    control_.jobs().checkpoint([answer](bool taken) {
      pb::Checkpointed checkpointed;
      checkpointed.set_taken(taken);
      deliver(answer)(checkpointed);
    });
    return answer;
  }

  Promise<pb::Ready> stop() {
    auto stopped = promise_of<pb::Ready>(self_);
    control_.stop([stopped] { deliver(stopped)({}); });
    return stopped;
  }

  Promise<pb::Resized> resize(uint32_t shards) {
    auto resized = promise_of<pb::Resized>(self_);
    control_.jobs().resize(shards, {deliver(resized), refuse(resized)});
    return resized;
  }

  pb::Ready hear(const pb::Launched& launched) {
    control_.hear(peer(sending_node()), launched);
    return {};
  }

  Promise<pb::Lease> lease(const pb::LeaseRequest& request) {
    auto promise = promise_of<pb::Lease>(self_);
    control_.lease(sender(), request, [promise](std::optional<pb::Lease> lease) {
      lease ? deliver(promise)(std::move(*lease)) : refuse(promise)(kOtherEpoch);
    });
    return promise;
  }

 private:
  caf::actor sending_node() const { return node_->board.node_of(self_->current_sender()); }
  std::shared_ptr<Peer> peer(caf::actor handle) const {
    return std::make_shared<ActorPeer>(self_, std::move(handle));
  }

  Master::pointer self_;
  std::shared_ptr<Node> node_;
  ActorIo io_;
  MasterControl control_;
};

Master::behavior_type master_behavior(Master::pointer self, const std::shared_ptr<Node>& node) {
  explain_exceptions(self);
  auto state = std::make_shared<MasterState>(self, node);
  return {
      [state](const pb::Join& join) { return state->join(join.node()); },
      [state](const pb::Submit& submit) { return state->submit(submit); },
      [state](const pb::LastJobRequest& request) { return state->last_job(request); },
      [state](const pb::LiveRequest&) { return state->live(); },
      [state](const pb::StatusRequest& request) { return state->control().status(request); },
      [state](const pb::Cancel& request) { return state->control().jobs().cancel(request); },
      [state](const pb::CheckpointNow&) { return state->checkpoint_now(); },
      [state](const pb::Stop&) { return state->stop(); },
      [state](const pb::Resize& request) { return state->resize(request.shards()); },
      [state](const pb::Launched& launched) { return state->hear(launched); },
      [state](pb::Vitals& vitals) { state->control().hear(state->sender(), std::move(vitals)); },
      [state](const pb::LeaseRequest& request) { return state->lease(request); },
      [state](const pb::TaskRead& read) { state->control().task_read(state->sender(), read); },
      [state](const pb::Finished& finished) {
        return state->control().finished(state->sender(), finished);
      },
      [state](const pb::Failure& failure) { state->control().failure(state->sender(), failure); },
      [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

Master spawn_master(const std::shared_ptr<Node>& node) {
  return node->system.spawn(master_behavior, node);
}

}  // namespace troupe
