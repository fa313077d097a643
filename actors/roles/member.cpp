// This folder holds one actor for each role of a node. actors/core/protocols.hpp lists the messages
// that they take. An actor receives a message, leaves the logic to plain classes from runtime/, and
// sends the result. The member, feeder, trainer and shard pass slow work to workers, so that they
// can always say what they are doing.

#include <spdlog/spdlog.h>

#include "actors/node/vitals_meter.hpp"
#include "runtime/net/back_off.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe {
namespace {

/// The state of a member, which represents its node in the cluster. It joins the master, joins
/// again after losing it, and starts and ends the feeder and trainer of each epoch.
class MemberState {
 public:
  MemberState(Member::pointer self, std::shared_ptr<Node> node)
      : self_(self), node_(std::move(node)), settings_(node_->settings) {
    on_down(self, [this](const caf::actor_addr& who, const std::string& reason) {
      if (master_ && who == master_) return lose_master(reason);
      if (work_ && who == work_) fail_job(self_, assignment())(reason);
    });
    // The member installs itself before it joins, because the master may then send to it at once.
    node_->board.install(caf::actor_cast<Member>(self_));
    join();
    if (settings_.has_vitals) send_vitals();
  }
  MemberState(const MemberState&) = delete;
  MemberState& operator=(const MemberState&) = delete;
  ~MemberState() { leave(); }

  Promise<pb::Prepared> prepare(pb::Prepare prepare) {
    auto prepared = promise_of<pb::Prepared>(self_);
    if (std::exchange(epoch_, prepare.epoch()) != prepare.epoch()) end_job();
    pb::Job& job = *prepare.mutable_job();
    if (settings_.threads > 0) job.set_threads(settings_.threads);
    if (!job.has_threads()) job.set_threads(settings_.cores);

    const pb::Role role = prepare.role();
    const auto is_barred = [&](const std::string& command) {
      return !command.empty() && !settings_.allows_pipe(command);
    };
    const auto pass_to = [&](const auto& actor) {
      ask(self_, actor, prepare, deliver(prepared), refuse(prepared));
    };
    if (!master_ || !has_role(settings_.info, role) || role == pb::MASTER) {
      refuse(prepared)("this node is not a " + role_name(role) + " of that master");
    } else if (role == pb::SHARD) {
      pass_to(node_->board.installed<Shard>());
    } else if (role == pb::FEEDER &&
               (is_barred(job.input().pipe()) || is_barred(job.input().storage().read_command()))) {
      refuse(prepared)(
          "the job has a pipe command or a storage read command, which this node is not allowed to "
          "run\n  start the node with --allow-pipe");
    } else {
      if (!work_) begin_job();
      role == pb::FEEDER ? pass_to(node_->board.installed<Feeder>())
                         : pass_to(node_->board.installed<Trainer>());
      prepare.clear_bring_files();
      preparations_[role] = std::move(prepare);
    }
    return prepared;
  }

  void learn_feeders(pb::Feeders feeders) {
    feeders_ = std::move(feeders);
    if (preparations_.contains(pb::TRAINER))
      tell(self_, node_->board.installed<Trainer>(), feeders_);
  }

  void allow(pb::Allowance allowance) {
    allowance_ = std::move(allowance);
    if (preparations_.contains(pb::TRAINER))
      tell(self_, node_->board.installed<Trainer>(), allowance_);
  }

  void end_job() {
    shut_down(std::exchange(work_, nullptr));
    node_->board.install(Feeder());
    node_->board.install(Trainer());
    preparations_.clear();
    feeders_.Clear();
    allowance_.Clear();
    ++jobs_ended_;
  }

  void exit() {
    master_ = nullptr;
    if (!settings_.info.address().empty()) spdlog::info("the cluster is stopping");
    settings_.on_exit(std::nullopt);
  }

  Promise<pb::Doing> describe() {
    struct Words {
      Promise<pb::Doing> promise;
      std::string text = "it is alive";
      int left = 1;
      void add(const std::string& more) {
        text += more;
        if (--left == 0) promise.deliver(doing(text));
      }
    };
    auto promise = promise_of<pb::Doing>(self_);
    const auto words = std::make_shared<Words>(Words{promise});
    const auto ask_role = [&](const char* name, const auto& role) {
      if (!role) return;
      ++words->left;
      ask(
          self_, role, pb::Describe(),
          [=](const pb::Doing& it) { words->add(fmt::format("; its {} is {}", name, it.what())); },
          [=](const std::string&) { words->add(""); });
    };
    ask_role("shard", node_->board.installed<Shard>());
    ask_role("feeder", node_->board.installed<Feeder>());
    ask_role("trainer", node_->board.installed<Trainer>());
    words->add("");
    return promise;
  }

 private:
  Assignment assignment() const { return {node_, master_, epoch_}; }

  void begin_job() {
    SupervisorSpec tree{"worker", Strategy::kOneForOne};
    if (has_role(settings_.info, pb::FEEDER))
      tree.children.push_back(child(pb::FEEDER, spawn_feeder));
    if (has_role(settings_.info, pb::TRAINER))
      tree.children.push_back(child(pb::TRAINER, spawn_trainer));
    node_->tree->add("member", tree.name);
    self_->monitor(work_ = supervise(node_->system, node_->shown(std::move(tree))));
  }

  /// Describes a feeder or trainer to its supervisor. The first start happens inside this actor. A
  /// restart happens inside the supervisor, which must therefore send this actor a Chore instead of
  /// touching its state.
  template <class Role>
  ChildSpec child(pb::Role role, Role (*spawn)(const Assignment&)) {
    return {role_name(role), [=, this, work = assignment(), job = jobs_ended_,
                              member = caf::actor_cast<Member>(self_), first = true]() mutable {
              const Role actor = spawn(work);
              const auto adopt = [=, this] {
                if (job == jobs_ended_) take_on(role, actor);
              };
              std::exchange(first, false) ? adopt() : caf::anon_send(member, Chore{adopt});
              return caf::actor_cast<caf::actor>(actor);
            }};
  }

  /// Installs a feeder or trainer that has just started. One that has been restarted is sent the
  /// job, and a trainer also the allowance and the feeders, that its predecessor had.
  template <class Role>
  void take_on(pb::Role role, const Role& actor) {
    node_->board.install(actor);
    if (!preparations_.contains(role)) return;
    ask(
        self_, actor, preparations_.at(role), [](const pb::Prepared&) {},
        [fail = fail_job(self_, assignment())](const Refusal& refusal) {
          if (refusal.code != ErrorCode::kRoleIsDown) fail(refusal.message);
        });
    if (role != pb::TRAINER) return;
    allow(allowance_);
    learn_feeders(feeders_);
  }

  /// Tells this node's key-value shard whether the node has joined a master, and which state folder
  /// to use.
  void tell_kv_shard(bool joined, const std::string& master_state = "") {
    if (!has_role(settings_.info, pb::SHARD)) return;
    pb::KvMembership membership;
    membership.set_joined(joined);
    if (!master_state.empty()) {
      membership.set_state(settings_.state.empty() ? master_state : settings_.state);
    } else if (joined && !settings_.state.empty()) {
      spdlog::warn(
          "the master has no --state, so this shard keeps nothing in its own --state folder");
    }
    tell(self_, node_->board.installed<KvShard>(), std::move(membership));
  }

  void send_vitals() {
    after(self_, VitalsMeter::kInterval, [this] { send_vitals(); });
    if (master_) tell(self_, master_, vitals_meter_.take(*node_));
  }

  void join() {
    master_ = caf::actor_cast<Master>(node_->board.reach_master());
    pb::Join request;
    *request.mutable_node() = settings_.info;
    ask(
        self_, master_, std::move(request),
        [this](const pb::Welcome& welcome) {
          if (welcome.has_refusal()) return give_up("refuses this node", welcome.refusal());
          tell_kv_shard(true, welcome.state());
          if (settings_.has_vitals && master_) tell(self_, master_, VitalsMeter().take(*node_));
          if (!settings_.master) return;
          self_->monitor(master_);
          back_off_ = {};
          spdlog::info("joined the master at {}", settings_.master->text());
        },
        [this](const Refusal& refusal) {
          const std::string& reason = refusal.message;
          // This node's own master has died, and the supervisor restarts this actor with it.
          if (!settings_.master) return;
          if (refusal.code == ErrorCode::kPermanent) return give_up("cannot be joined", reason);
          if (back_off_.is_time_to_say()) {
            spdlog::info("waiting for the master at {}: {}", settings_.master->text(), reason);
          }
          after(self_, back_off_.next(), [this] { join(); });
        });
  }

  void give_up(std::string_view what, const std::string& reason) {
    const std::string where = settings_.master ? settings_.master->text() : "this node";
    settings_.on_exit(fmt::format("the master at {} {}: {}", where, what, reason));
  }

  /// Ends the node's work and closes all of its connections. The master writes off a node that it
  /// has lost, with its work, and the closed connections make the other nodes do so too.
  void leave() {
    master_ = nullptr;
    end_job();
    node_->board.hang_up_on_all();
  }

  void lose_master(const std::string& reason) {
    spdlog::warn("lost the master, so this node drops its work and waits for it: {}", reason);
    leave();
    tell_kv_shard(false);
    after(self_, back_off_.next(), [this] { join(); });
  }

  Member::pointer self_;
  std::shared_ptr<Node> node_;
  const NodeSettings& settings_;
  Master master_;
  BackOff back_off_;
  VitalsMeter vitals_meter_;
  uint64_t epoch_ = 0;
  /// The supervisor of this epoch's feeder and trainer.
  caf::actor work_;
  /// What the feeder and trainer have been told, which is kept in case they are restarted.
  std::map<pb::Role, pb::Prepare> preparations_;
  pb::Feeders feeders_;
  pb::Allowance allowance_;
  uint64_t jobs_ended_ = 0;
};

Member::behavior_type member_behavior(Member::pointer self, const std::shared_ptr<Node>& node) {
  explain_exceptions(self);
  auto state = std::make_shared<MemberState>(self, node);
  return {[state](pb::Prepare& prepare) { return state->prepare(std::move(prepare)); },
          [state](pb::Feeders& feeders) { state->learn_feeders(std::move(feeders)); },
          [state](pb::Allowance& allowance) { state->allow(std::move(allowance)); },
          [state](const pb::EndJob&) { state->end_job(); },
          [state](const pb::Exit&) { state->exit(); },
          [state](const pb::Describe&) { return state->describe(); },
          [](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

Member spawn_member(const std::shared_ptr<Node>& node) {
  return node->system.spawn(member_behavior, node);
}

}  // namespace troupe
