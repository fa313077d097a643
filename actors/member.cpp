#include <spdlog/spdlog.h>

#include "actors/roles.hpp"
#include "runtime/cluster/roster.hpp"
#include "runtime/net/back_off.hpp"

namespace troupe {
namespace {

class MemberState {
 public:
  MemberState(Member::pointer self, std::shared_ptr<Node> node)
      : self_(self), node_(std::move(node)), settings_(node_->settings) {
    on_down(self, [this](const caf::actor_addr& who, const std::string& reason) {
      if (master_ && who == master_) return lose_master(reason);
      const auto is = [&](const auto& role) { return role && who == role->get(); };
      if (!is(shard_) && !is(feeder_) && !is(trainer_)) return;
      const char* name = is(shard_) ? "shard" : is(feeder_) ? "feeder" : "trainer";
      fail_job(self_, assignment())(fmt::format("the {} died: {}", name, reason));
    });
    start_shard();
    node_->board.install(caf::actor_cast<Member>(self_));  // Before the master can ask for it.
    join();
  }

  Promise<pb::Prepared> prepare(pb::Prepare prepare) {
    auto prepared = promise_of<pb::Prepared>(self_);
    if (std::exchange(epoch_, prepare.epoch()) != prepare.epoch()) end_job();
    pb::Job& job = *prepare.mutable_job();
    if (settings_.threads > 0) job.set_threads(settings_.threads);
    if (!job.has_threads()) job.set_threads(settings_.cores);

    const pb::Role role = prepare.role();
    const auto pass_to = [&](const auto& installed) {
      ask(self_, installed->get(), std::move(prepare), deliver(prepared), refuse(prepared));
    };
    const std::string& pipe = job.input().pipe();
    if (!master_ || !has_role(settings_.info, role) || role == pb::MASTER) {
      refuse(prepared)("this node is no " + role_name(role) + " of that master");
    } else if (role == pb::SHARD) {
      pass_to(shard_);
    } else if (role == pb::TRAINER) {
      if (!trainer_) start(trainer_, spawn_trainer(assignment()));
      pass_to(trainer_);
    } else if (pipe.empty() || settings_.allows_pipe(pipe)) {
      if (!feeder_) start(feeder_, spawn_feeder(assignment()));
      pass_to(feeder_);
    } else {
      refuse(prepared)(
          "the job has a pipe command, which is code, and this node does not run it\n  start the "
          "node with --allow-pipe");
    }
    return prepared;
  }

  void end_job() {
    feeder_.reset();
    trainer_.reset();
  }

  void exit() {
    master_ = nullptr;
    spdlog::info("the cluster is stopping");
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
          self_, role->get(), pb::Describe(),
          [=](const pb::Doing& it) { words->add(fmt::format("; its {} is {}", name, it.what())); },
          [=](const std::string&) { words->add(""); });
    };
    ask_role("shard", shard_);
    ask_role("feeder", feeder_);
    ask_role("trainer", trainer_);
    words->add("");
    return promise;
  }

 private:
  Assignment assignment() const { return {node_, master_, epoch_}; }

  template <class Role>
  void start(std::optional<Installed<Role>>& place, const Role& role) {
    place.emplace(*node_, role);
    self_->monitor(role);
  }

  void start_shard() {
    if (!has_role(settings_.info, pb::SHARD)) return;
    start(shard_, spawn_shard(node_));
    kv_shard_.emplace(*node_, spawn_kv_shard(node_));
  }

  void join() {
    master_ = caf::actor_cast<Master>(node_->board.reach_master());
    pb::Join request;
    *request.mutable_node() = settings_.info;
    ask(
        self_, master_, std::move(request),
        [this](const pb::Welcome& welcome) {
          if (welcome.has_refusal()) return give_up("refuses this node", welcome.refusal());
          if (!settings_.master) return;
          self_->monitor(master_);
          back_off_ = {};
          spdlog::info("joined the master at {}", settings_.master->text());
        },
        [this](const caf::error& error) {
          const std::string reason = to_message(self_->system(), error);
          if (is_lasting(error) || !settings_.master) return give_up("cannot be joined", reason);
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

  /// The master has written this node off, with its tables and its work. Closing every connection
  /// makes the other nodes do so too.
  void lose_master(const std::string& reason) {
    spdlog::warn("lost the master, so this node drops its tables and its work: {}", reason);
    master_ = nullptr;
    end_job();
    node_->board.hang_up_on_all();
    start_shard();
    after(self_, back_off_.next(), [this] { join(); });
  }

  Member::pointer self_;
  std::shared_ptr<Node> node_;
  const NodeSettings& settings_;
  Master master_;
  BackOff back_off_;
  uint64_t epoch_ = 0;
  std::optional<Installed<Shard>> shard_;
  std::optional<Installed<KvShard>> kv_shard_;
  std::optional<Installed<Feeder>> feeder_;
  std::optional<Installed<Trainer>> trainer_;
};

Member::behavior_type member_behavior(Member::pointer self, const std::shared_ptr<Node>& node) {
  auto state = std::make_shared<MemberState>(self, node);
  return {[state](pb::Prepare& prepare) { return state->prepare(std::move(prepare)); },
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
