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

bool Crew::prepare(bool trainers_too) {
  if (!std::exchange(stale_, false)) return all_prepared_;
  bool all = true;
  for (const auto& [id, node] : epoch_.cluster.roster().nodes()) {
    auto& hand = hands_[id];
    if (!hand) hand = std::make_shared<Hand>();
    if (has_role(node, pb::FEEDER) && hand->feeder == Readiness::kNeeded) {
      prepare_worker(node, pb::FEEDER);
    }
    if (has_role(node, pb::TRAINER) && hand->trainer == Readiness::kNeeded && trainers_too) {
      prepare_worker(node, pb::TRAINER);
    }
    if (!hand->refusing.empty()) continue;
    all = all && hand->feeder != Readiness::kAsked && hand->trainer != Readiness::kAsked;
  }
  return all_prepared_ = all;
}

void Crew::prepare_worker(const pb::NodeInfo& node, pb::Role role) {
  Hand& own = *hands_.at(id_of(node));
  const auto step = role == pb::FEEDER ? &Hand::feeder : &Hand::trainer;
  own.*step = Readiness::kAsked;
  pb::Prepare request = preparation(epoch_, run_.job(), role);
  request.set_bring_files(!own.listed);

  // The node may have left by the time of an answer.
  const auto with_hand =
      [this, update = epoch_.update,
       weak = std::weak_ptr(hands_.at(id_of(node)))](const std::function<void(Hand&)>& change) {
        update([&] {
          stale_ = true;
          if (const auto hand = weak.lock()) change(*hand);
        });
      };
  const auto prepared = [=, this, scans = run_.stage().kind() == pb::Stage::SCAN](
                            Hand& hand, const pb::Prepared& brought) {
    hand.*step = Readiness::kDone;
    hand.refusing.erase(role);
    if (role == pb::TRAINER) return list_feeders(id_of(node));
    if (scans && run_.stage().kind() != pb::Stage::SCAN) hand.feeder = Readiness::kNeeded;
    if (std::exchange(hand.listed, true)) return;
    run_.add_feeder(node, brought, closed_passes);
    list_feeders();
  };
  const auto refused = [=, this](Hand& hand, const std::string& reason) {
    const bool restarts = reason == kRoleIsDown;
    if (!restarts && (!begun || hand.listed)) throw Error("{}", with_origin(reason, node));
    if (!restarts && hand.refusing.insert(role).second) {
      spdlog::warn("{} is left out of this job: {}", node_name(node), reason);
    }
    epoch_.wait(Seconds(restarts ? 0.1 : 5),
                [=] { with_hand([=](Hand& it) { it.*step = Readiness::kNeeded; }); });
  };
  ask(
      epoch_.self, epoch_.cluster.reach<Member>(id_of(node)), std::move(request),
      [=](const pb::Prepared& brought) { with_hand([&](Hand& hand) { prepared(hand, brought); }); },
      [=](const std::string& reason) { with_hand([&](Hand& hand) { refused(hand, reason); }); });
}

void Crew::list_feeders(std::optional<NodeId> only_for) {
  pb::Feeders feeders;
  for (const auto& [id, hand] : hands_) {
    if (hand->listed) *feeders.add_nodes() = epoch_.cluster.roster().nodes().at(id);
  }
  for (const auto& [id, hand] : hands_) {
    if (hand->trainer != Readiness::kDone || only_for.value_or(id) != id) continue;
    tell(epoch_.self, epoch_.cluster.reach<Member>(id), feeders);
  }
}

void Crew::scan_ended() {
  stale_ = true;
  for (const auto& [id, hand] : hands_) {
    if (hand->feeder == Readiness::kDone) hand->feeder = Readiness::kNeeded;
  }
}

void Crew::lose(const pb::NodeInfo& node) {
  stale_ = true;
  hands_.erase(id_of(node));
  drop_wants(id_of(node));
  run_.lose_feeder(id_of(node));
  if (has_role(node, pb::FEEDER)) list_feeders();
}

void Crew::drop_wants(NodeId node) {
  std::erase_if(wanting_tasks_, [&](const auto& want) { return want.first == node; });
}

bool Crew::is_left_out(NodeId node) const {
  return hands_.contains(node) && !hands_.at(node)->refusing.empty();
}

void Crew::want_task(NodeId node, uint64_t feeder, const Promise<pb::Lease>& lease) {
  const auto found = hands_.find(node);
  if (found == hands_.end() || feeder < found->second->feeder_number) {
    return refuse(lease)(kOtherEpoch);
  }
  if (std::exchange(found->second->feeder_number, feeder) < feeder) {
    drop_wants(node);
    run_.take_back(node);
  }
  wanting_tasks_.emplace_back(node, lease);
}

void Crew::hand_out_tasks() {
  for (auto want = wanting_tasks_.begin(); want != wanting_tasks_.end() && run_.has_free_task();) {
    auto lease =
        hands_.at(want->first)->feeder == Readiness::kDone ? run_.lease(want->first) : std::nullopt;
    if (lease && run_.job().cache()) *lease->mutable_caches() = epoch_.cluster.caches();
    if (lease) deliver(want->second)(std::move(*lease));
    want = lease ? wanting_tasks_.erase(want) : std::next(want);
  }
}

void Crew::dismiss() {
  for (const auto& [id, node] : epoch_.cluster.roster().nodes()) {
    tell(epoch_.self, epoch_.cluster.reach<Member>(id), pb::EndJob());
  }
  for (const auto& want : std::exchange(wanting_tasks_, {})) refuse(want.second)(kOtherEpoch);
}

}  // namespace troupe
