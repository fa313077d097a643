#include "runtime/master/control/worker_pool.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

pb::Prepare preparation(const Epoch& epoch, const pb::Job& job, pb::Role role) {
  pb::Prepare prepare;
  prepare.set_epoch(epoch.number);
  prepare.set_role(role);
  *prepare.mutable_job() = job;
  // Only the master needs the dictionary's names, which can be large.
  if (job.has_dictionary()) prepare.mutable_job()->mutable_dictionary()->clear_names();
  for (const pb::NodeInfo& shard : epoch.shards) *prepare.add_shards() = shard;
  return prepare;
}

bool WorkerPool::prepare(bool trainers_too) {
  if (!std::exchange(stale_, false)) return all_prepared_;
  bool all = true;
  for (const auto& [id, node] : epoch_.membership.roster().nodes()) {
    auto& worker = workers_[id];
    if (!worker) worker = std::make_shared<WorkerState>();
    if (has_role(node, pb::FEEDER) && worker->feeder == Readiness::kNeeded) {
      prepare_worker(node, pb::FEEDER);
    }
    if (has_role(node, pb::TRAINER) && worker->trainer == Readiness::kNeeded && trainers_too) {
      prepare_worker(node, pb::TRAINER);
    }
    if (!worker->refusing.empty()) continue;
    all = all && worker->feeder != Readiness::kAsked && worker->trainer != Readiness::kAsked;
  }
  return all_prepared_ = all;
}

void WorkerPool::prepare_worker(const pb::NodeInfo& node, pb::Role role) {
  WorkerState& own = *workers_.at(id_of(node));
  const auto step = role == pb::FEEDER ? &WorkerState::feeder : &WorkerState::trainer;
  own.*step = Readiness::kAsked;
  pb::Prepare request = preparation(epoch_, running_.job(), role);
  request.set_bring_files(!own.listed);

  // Runs `change` on the worker's state, unless the node has left or the epoch has ended by the
  // time of an answer.
  const auto with_worker = [this, update = epoch_.update,
                            weak = std::weak_ptr(workers_.at(id_of(node)))](
                               const std::function<void(WorkerState&)>& change) {
    update([&] {
      stale_ = true;
      if (const auto worker = weak.lock()) change(*worker);
    });
  };
  const auto prepared = [=, this, scans = running_.stage().kind() == pb::Stage::SCAN](
                            WorkerState& worker, const pb::Prepared& brought) {
    worker.*step = Readiness::kDone;
    worker.refusing.erase(role);
    if (role == pb::TRAINER) {
      allowances_.add(id_of(node), brought);
      tell_allowances();
      return list_feeders(id_of(node));
    }
    // If the scan ended while the feeder was being prepared, the feeder lacks the scan's findings
    // and must be prepared again.
    if (scans && running_.stage().kind() != pb::Stage::SCAN) worker.feeder = Readiness::kNeeded;
    if (std::exchange(worker.listed, true)) return;
    running_.add_feeder(node, brought, closed_passes);
    list_feeders();
  };
  const auto refused = [=, this](WorkerState& worker, const Refusal& refusal) {
    const bool restarts = refusal.code == ErrorCode::kRoleIsDown;
    const std::string& reason = refusal.message;
    if (!restarts && (!begun || worker.listed)) throw Error("{}", with_origin(reason, node));
    if (!restarts && worker.refusing.insert(role).second) {
      spdlog::warn("{} is left out of this job: {}", node_name(node), reason);
    }
    epoch_.wait(Seconds(restarts ? 0.1 : 5),
                [=] { with_worker([=](WorkerState& it) { it.*step = Readiness::kNeeded; }); });
  };
  const auto answer = [=](const pb::Prepared& brought) {
    with_worker([&](WorkerState& worker) { prepared(worker, brought); });
  };
  const auto refuse = [=](const Refusal& refusal) {
    with_worker([&](WorkerState& worker) { refused(worker, refusal); });
  };
  epoch_.membership.reach(id_of(node)).ask(std::move(request), {answer, refuse});
}

void WorkerPool::list_feeders(std::optional<NodeId> only_for) {
  pb::Feeders feeders;
  for (const auto& [id, worker] : workers_) {
    if (worker->listed) *feeders.add_nodes() = epoch_.membership.roster().nodes().at(id);
  }
  feeders_ = static_cast<size_t>(feeders.nodes_size());
  for (const auto& [id, worker] : workers_) {
    if (worker->trainer != Readiness::kDone || only_for.value_or(id) != id) continue;
    epoch_.membership.reach(id).tell(feeders);
  }
}

void WorkerPool::scan_ended() {
  stale_ = true;
  for (const auto& [id, worker] : workers_) {
    if (worker->feeder == Readiness::kDone) worker->feeder = Readiness::kNeeded;
  }
}

void WorkerPool::lose(const pb::NodeInfo& node) {
  stale_ = true;
  workers_.erase(id_of(node));
  allowances_.remove(id_of(node));
  drop_requests(id_of(node));
  running_.lose_feeder(id_of(node));
  if (has_role(node, pb::FEEDER)) list_feeders();
}

void WorkerPool::drop_requests(NodeId node) {
  std::erase_if(task_requests_, [&](const auto& request) { return request.first == node; });
}

bool WorkerPool::is_left_out(NodeId node) const {
  return workers_.contains(node) && !workers_.at(node)->refusing.empty();
}

void WorkerPool::want_task(NodeId node, uint64_t feeder, const OnLease& answer) {
  const auto found = workers_.find(node);
  if (found == workers_.end() || feeder < found->second->feeder_number) {
    return answer(std::nullopt);
  }
  if (std::exchange(found->second->feeder_number, feeder) < feeder) {
    drop_requests(node);
    running_.stage_run().take_back(node);
  }
  task_requests_.emplace_back(node, answer);
}

void WorkerPool::hand_out_tasks() {
  for (auto request = task_requests_.begin();
       request != task_requests_.end() && running_.stage_run().has_free_task();) {
    auto lease = workers_.at(request->first)->feeder == Readiness::kDone
                     ? running_.stage_run().lease(request->first)
                     : std::nullopt;
    if (lease && running_.job().cache()) *lease->mutable_caches() = epoch_.membership.caches();
    if (lease) *lease->mutable_pace() = pace();
    if (lease) request->second(std::move(*lease));
    request = lease ? task_requests_.erase(request) : std::next(request);
  }
}

bool WorkerPool::is_current(NodeId node, uint64_t feeder) const {
  const auto found = workers_.find(node);
  return found != workers_.end() && found->second->feeder_number == feeder;
}

std::optional<TrainingProgress> WorkerPool::training_progress() const {
  if (running_.stage().kind() != pb::Stage::TRAIN || running_.inputs().mode() == Mode::kSync)
    return std::nullopt;
  TrainingProgress progress{.batches = running_.results().staleness().batches(),
                            .fraction = 0,
                            .bytes = 0,
                            .most_runs = allowances_.most_runs()};
  // A stream never nears an end, so its rate never falls.
  if (running_.job().has_stream()) return progress;
  const StageRun& pass = running_.stage_run();
  const uint32_t passes = running_.job().passes();
  progress.fraction = (pass.stage().pass() - 1 + pass.meter().fraction()) / passes;
  progress.bytes = pass.input_bytes() * passes;
  return progress;
}

pb::Pace WorkerPool::pace() const {
  const std::optional<TrainingProgress> progress = training_progress();
  return progress ? training_pace(running_.job(), *progress, feeders_) : steady_pace(feeders_);
}

void WorkerPool::tell_allowances() {
  std::optional<uint64_t> limit;
  float rate_factor = 1;
  if (const std::optional<TrainingProgress> progress = training_progress()) {
    const pb::Job& job = running_.job();
    limit = limit_on_runs(job, progress->batches);
    rate_factor = cool_down_factor(job, running_.results().staleness(), progress->fraction);
  }
  for (auto& [node, allowance] : allowances_.divide(limit, rate_factor))
    epoch_.membership.reach(node).tell(std::move(allowance));
}

void WorkerPool::watch_for_stalls() {
  constexpr Seconds kStall{5};
  epoch_.wait(kStall, [this, kStall] {
    if (running_.silence() >= kStall) allowances_.rotate();
    watch_for_stalls();
  });
}

void WorkerPool::dismiss() {
  for (const auto& [id, node] : epoch_.membership.roster().nodes()) {
    epoch_.membership.reach(id).tell(pb::EndJob());
  }
  for (const auto& request : std::exchange(task_requests_, {})) request.second(std::nullopt);
}

}  // namespace troupe
