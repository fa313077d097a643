#include "actors/roles/master/worker_pool.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

pb::Prepare preparation(const Epoch& epoch, const pb::Job& job, pb::Role role) {
  pb::Prepare prepare;
  prepare.set_epoch(epoch.number);
  prepare.set_role(role);
  *prepare.mutable_job() = job;
  // Only the master needs the names.
  if (job.has_dictionary()) prepare.mutable_job()->mutable_dictionary()->clear_names();
  for (const pb::NodeInfo& shard : epoch.shards) *prepare.add_shards() = shard;
  return prepare;
}

bool WorkerPool::prepare(bool trainers_too) {
  if (!std::exchange(stale_, false)) return all_prepared_;
  bool all = true;
  for (const auto& [id, node] : epoch_.cluster.roster().nodes()) {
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
  pb::Prepare request = preparation(epoch_, run_.job(), role);
  request.set_bring_files(!own.listed);

  // The node may have left by the time of an answer.
  const auto with_worker = [this, update = epoch_.update,
                            weak = std::weak_ptr(workers_.at(id_of(node)))](
                               const std::function<void(WorkerState&)>& change) {
    update([&] {
      stale_ = true;
      if (const auto worker = weak.lock()) change(*worker);
    });
  };
  const auto prepared = [=, this, scans = run_.stage().kind() == pb::Stage::SCAN](
                            WorkerState& worker, const pb::Prepared& brought) {
    worker.*step = Readiness::kDone;
    worker.refusing.erase(role);
    if (role == pb::TRAINER) return list_feeders(id_of(node));
    if (scans && run_.stage().kind() != pb::Stage::SCAN) worker.feeder = Readiness::kNeeded;
    if (std::exchange(worker.listed, true)) return;
    run_.add_feeder(node, brought, closed_passes);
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
  ask(
      epoch_.self, epoch_.cluster.reach<Member>(id_of(node)), std::move(request),
      [=](const pb::Prepared& brought) {
        with_worker([&](WorkerState& worker) { prepared(worker, brought); });
      },
      [=](const Refusal& refusal) {
        with_worker([&](WorkerState& worker) { refused(worker, refusal); });
      });
}

void WorkerPool::list_feeders(std::optional<NodeId> only_for) {
  pb::Feeders feeders;
  for (const auto& [id, worker] : workers_) {
    if (worker->listed) *feeders.add_nodes() = epoch_.cluster.roster().nodes().at(id);
  }
  for (const auto& [id, worker] : workers_) {
    if (worker->trainer != Readiness::kDone || only_for.value_or(id) != id) continue;
    tell(epoch_.self, epoch_.cluster.reach<Member>(id), feeders);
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
  drop_wants(id_of(node));
  run_.lose_feeder(id_of(node));
  if (has_role(node, pb::FEEDER)) list_feeders();
}

void WorkerPool::drop_wants(NodeId node) {
  std::erase_if(wanting_tasks_, [&](const auto& want) { return want.first == node; });
}

bool WorkerPool::is_left_out(NodeId node) const {
  return workers_.contains(node) && !workers_.at(node)->refusing.empty();
}

void WorkerPool::want_task(NodeId node, uint64_t feeder, const Promise<pb::Lease>& lease) {
  const auto found = workers_.find(node);
  if (found == workers_.end() || feeder < found->second->feeder_number) {
    return refuse(lease)(kOtherEpoch);
  }
  if (std::exchange(found->second->feeder_number, feeder) < feeder) {
    drop_wants(node);
    run_.take_back(node);
  }
  wanting_tasks_.emplace_back(node, lease);
}

void WorkerPool::hand_out_tasks() {
  for (auto want = wanting_tasks_.begin(); want != wanting_tasks_.end() && run_.has_free_task();) {
    auto lease = workers_.at(want->first)->feeder == Readiness::kDone ? run_.lease(want->first)
                                                                      : std::nullopt;
    if (lease && run_.job().cache()) *lease->mutable_caches() = epoch_.cluster.caches();
    if (lease) deliver(want->second)(std::move(*lease));
    want = lease ? wanting_tasks_.erase(want) : std::next(want);
  }
}

void WorkerPool::dismiss() {
  for (const auto& [id, node] : epoch_.cluster.roster().nodes()) {
    tell(epoch_.self, epoch_.cluster.reach<Member>(id), pb::EndJob());
  }
  for (const auto& want : std::exchange(wanting_tasks_, {})) refuse(want.second)(kOtherEpoch);
}

}  // namespace troupe
