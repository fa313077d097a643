#include <spdlog/spdlog.h>

#include <deque>

#include "actors/roles.hpp"
#include "runtime/error.hpp"
#include "runtime/storage/saved_model.hpp"
#include "runtime/tasks/job_run.hpp"

namespace troupe {
namespace {

/// After this long with no news, and then as often, the master says what everyone is waiting for.
constexpr std::chrono::seconds kPatience{30};

class MasterState {
 public:
  MasterState(Master::pointer self, std::shared_ptr<Node> node)
      : self_(self), node_(std::move(node)), worker_(spawn_worker(node_->system, node_->threads)) {
    on_down(self, [this](const caf::actor_addr& role, const std::string& reason) {
      const char* name = role == shard_ ? "shard" : role == feeder_ ? "feeder" : "trainer";
      fail(fmt::format("the {} died: {}", name, reason));
    });
    remind(self_, kPatience, pb::Tick());
  }

  Promise<pb::Summary> run(pb::Plan plan) {
    auto summary = self_->make_response_promise<pb::Summary>();
    if (plan_) {
      refuse(summary)("this master has had its job");
    } else {
      plan_ = std::move(plan);
      summary_ = summary;
      start_if_complete();
    }
    return summary;
  }

  void join(pb::Join::Role role) {
    const auto& sender = self_->current_sender();
    if (role == pb::Join::SHARD) shard_ = caf::actor_cast<Shard>(sender);
    if (role == pb::Join::FEEDER) feeder_ = caf::actor_cast<Feeder>(sender);
    if (role == pb::Join::TRAINER) trainer_ = caf::actor_cast<Trainer>(sender);
    self_->monitor(sender);
    start_if_complete();
  }

  Promise<pb::Lease> lease() {
    auto lease = self_->make_response_promise<pb::Lease>();
    wanting_tasks_.push_back(lease);
    update([] {});
    return lease;
  }

  void task_read(const pb::TaskRead& read) {
    update([&] { run_->task_read(read); });
  }

  void report(const pb::Report& report) {
    update([&] { run_->report(report); });
  }

  void failure(const pb::Failure& failure) {
    if (run_ && failure.has_stage() && failure.stage() != run_->stage().number()) return;
    fail(failure.message());
  }

  void tick() {
    remind(self_, kPatience, pb::Tick());
    if (!run_ || run_->silence() < kPatience) return;
    spdlog::warn("no progress for {:.0f} s: {}", run_->silence().count(), run_->status().doing());
    log_status_of("shard", shard_);
    log_status_of("feeder", feeder_);
    log_status_of("trainer", trainer_);
  }

  pb::Status status() const { return run_ ? run_->status() : doing("waiting for a job and roles"); }

 private:
  /// Changes the job's state, and then does whatever that has made possible.
  template <class Change>
  void update(Change change) {
    if (!run_) return;
    try {
      change();
      if (!run_) return;
      hand_out_tasks();
      if (run_->is_stage_finished()) end_stage();
    } catch (const std::exception& exception) {
      fail(explain(exception));
    }
  }

  /// For `ask` and `offload`: goes on with `step`, or fails the job.
  auto then(void (MasterState::*step)()) {
    return [this, step](const pb::Ready&) { update([&] { (this->*step)(); }); };
  }
  auto or_fail() {
    return [this](const std::string& message) { fail(message); };
  }

  void start_if_complete() {
    if (!plan_ || !shard_ || !feeder_ || !trainer_) return;
    run_.emplace(std::move(*plan_), node_->host);
    update(
        [this] { run_->stage().kind() == pb::Stage::SCAN ? prepare_feeder() : prepare_shard(); });
  }

  // A scan needs only the feeder. The other stages need all three, in this order.
  void prepare_shard() { prepare(shard_, &MasterState::prepare_trainer); }
  void prepare_trainer() { prepare(trainer_, &MasterState::prepare_feeder); }
  void prepare_feeder() { prepare(feeder_, &MasterState::begin_stage); }

  template <class Role>
  void prepare(const Role& role, void (MasterState::*next)()) {
    pb::Prepare message;
    *message.mutable_job() = run_->job();
    ask(self_, role, std::move(message), then(next), or_fail());
  }

  void begin_stage() { run_->begin_stage(); }

  void hand_out_tasks() {
    const bool saving = run_->stage().kind() == pb::Stage::SAVE;
    while (saving || !wanting_tasks_.empty()) {
      auto lease = run_->lease();
      if (!lease) return;
      if (saving) {
        ask(
            self_, shard_, std::move(*lease),
            [this](const pb::SavedPartition& saved) {
              update([&] { run_->partition_saved(saved); });
            },
            or_fail());
      } else {
        wanting_tasks_.front().deliver(std::move(*lease));
        wanting_tasks_.pop_front();
      }
    }
  }

  void end_stage() {
    run_->end_stage();
    const pb::Stage& stage = run_->stage();
    if (stage.kind() == pb::Stage::TRAIN) {
      ask(self_, shard_, run_->runs_of_pass(), then(&MasterState::advance), or_fail());
    } else if (!stage.folder().empty()) {
      const auto commit = [host = node_->host, folder = stage.folder(), model = run_->model()] {
        commit_model(host.disk, folder, model);
        return pb::Ready();
      };
      offload(self_, worker_, commit, then(&MasterState::advance), or_fail());
    } else {
      update([this] { advance(); });
    }
  }

  void advance() {
    const bool scanned = run_->stage().kind() == pb::Stage::SCAN;
    if (!run_->advance()) return finish();
    scanned ? prepare_shard() : begin_stage();
  }

  void fail(const std::string& message) {
    if (!run_) return;
    if (!run_->fail(message)) return finish();
    update([this] { begin_stage(); });
  }

  void finish() {
    summary_.deliver(run_->summary());
    run_.reset();
  }

  template <class Role>
  void log_status_of(const char* name, const Role& role) {
    ask(
        self_, role, pb::StatusRequest(),
        [name](const pb::Status& status) { spdlog::warn("the {} is {}", name, status.doing()); },
        or_fail());
  }

  Master::pointer self_;
  std::shared_ptr<Node> node_;
  Worker worker_;
  Shard shard_;
  Feeder feeder_;
  Trainer trainer_;
  std::optional<pb::Plan> plan_;
  std::optional<JobRun> run_;
  Promise<pb::Summary> summary_;
  std::deque<Promise<pb::Lease>> wanting_tasks_;
};

}  // namespace

Master spawn_master(const std::shared_ptr<Node>& node) {
  return node->system.spawn([node](Master::pointer self) -> Master::behavior_type {
    auto state = std::make_shared<MasterState>(self, node);
    return {[state](pb::Plan& plan) { return state->run(std::move(plan)); },
            [state](const pb::Join& join) { state->join(join.role()); },
            [state](const pb::LeaseRequest&) { return state->lease(); },
            [state](const pb::TaskRead& read) { state->task_read(read); },
            [state](const pb::Report& report) { state->report(report); },
            [state](const pb::Failure& failure) { state->failure(failure); },
            [state](const pb::Tick&) { state->tick(); },
            [state](const pb::StatusRequest&) { return state->status(); }};
  });
}

}  // namespace troupe
