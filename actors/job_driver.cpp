#include "actors/job_driver.hpp"

#include <spdlog/spdlog.h>

#include "actors/gather.hpp"
#include "runtime/job/inherit.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {
namespace {

pb::Plan fit_to_cluster(pb::Plan plan, const Cluster& cluster) {
  pb::Job& job = *plan.mutable_job();
  const uint32_t shards = cluster.roster.shard_count();
  if (shards == 0) throw Error("the master was started with --shards 0, so it cannot train");
  if (job.from_last_job()) {
    if (!cluster.tables) throw Error("{}", kNoLastJob);
    job.set_partitions(cluster.tables->partitions());
  } else if (job.partitions() < shards || (!job.has_partitions() && shards > 1)) {
    job.set_partitions((job.partitions() + shards - 1) / shards * shards);
  }
  return plan;
}

}  // namespace

std::string with_origin(const std::string& message, const pb::NodeInfo& node) {
  return node.address().empty() ? message : fmt::format("{}\n  from {}", message, node_name(node));
}

JobDriver::JobDriver(Master::pointer self, Node& node, Cluster& cluster, pb::Plan plan,
                     uint64_t epoch, std::function<void(const pb::Summary&)> done)
    : self_(self),
      node_(node),
      cluster_(cluster),
      epoch_(epoch),
      done_(std::move(done)),
      run_(fit_to_cluster(std::move(plan), cluster), node.host),
      committer_(node.spawn_worker()) {
  const std::string& output = run_.job().output();
  if (!output.empty()) output_claim_ = claim_folder(node.host.disk, output);
}

/// Changes the job's state, and then does whatever that has made possible.
void JobDriver::update(const std::function<void()>& change) {
  const auto alive = shared_from_this();
  try {
    if (done_) change();
    while (done_ && run_.is_stage_finished()) end_stage();
  } catch (const std::exception& exception) {
    fail(explain(exception));
  }
}

/// `update` for a reply, which may come when the job is over.
std::function<void(const std::function<void()>&)> JobDriver::later() {
  return [weak = weak_from_this()](const std::function<void()>& change) {
    if (const auto driver = weak.lock()) driver->update(change);
  };
}

void JobDriver::look_around() {
  update([this] { proceed(); });
}

void JobDriver::lose(const pb::NodeInfo& node, const std::string& reason) {
  update([&] {
    if (has_role(node, pb::SHARD) && tables_ != Step::kNeeded) {
      return abort(fmt::format(
          "{} is lost, and its part of the model with it: {}\n  the job must start again",
          node_name(node), reason));
    }
    workers_.erase(id_of(node));
    std::erase_if(wanting_tasks_, [&](const auto& want) { return want.first == id_of(node); });
    run_.lose_feeder(id_of(node));
    if (has_role(node, pb::FEEDER)) list_feeders();
    proceed();
  });
}

void JobDriver::want_task(NodeId node, const Promise<pb::Lease>& lease) {
  update([&] {
    if (!give_task(node, lease)) wanting_tasks_.emplace_back(node, lease);
  });
}

void JobDriver::task_read(const pb::TaskRead& read) {
  update([&] {
    run_.task_read(read);
    if (run_.job().mode() == "sync") hand_out_tasks();
  });
}

void JobDriver::report(const pb::Report& report) {
  update([&] {
    run_.report(report);
    if (run_.job().mode() == "sync") hand_out_tasks();
  });
}

void JobDriver::failure(const pb::Failure& failure) {
  if (failure.has_stage() && failure.stage() != run_.stage().number()) return;
  update([&] { fail(failure.message()); });
}

void JobDriver::abort(const std::string& why) {
  const auto alive = shared_from_this();
  run_.fail(why);
  finish();
}

std::string JobDriver::missing() const {
  const std::string nodes = cluster_.roster.missing(gathered_ ? 1 : run_.job().workers());
  return nodes.empty() && !run_.has_input() ? "a worker that brings files to train on" : nodes;
}

std::string JobDriver::state_of(NodeId node) const {
  if (workers_.contains(node) && workers_.at(node)->left_out) return "left out";
  return begun_ ? "working" : "waiting";
}

pb::Prepare JobDriver::preparation(pb::Role role) const {
  pb::Prepare prepare;
  prepare.set_epoch(epoch_);
  prepare.set_role(role);
  *prepare.mutable_job() = run_.job();
  for (const pb::NodeInfo& shard : shards_) *prepare.add_shards() = shard;
  return prepare;
}

/// Returns whether all are prepared. Trainers come after the tables, which come after a scan.
bool JobDriver::prepare_workers() {
  bool all = true;
  for (const auto& [id, node] : cluster_.roster.nodes()) {
    auto& hand = workers_[id];
    if (!hand) hand = std::make_shared<Hand>();
    if (hand->left_out) continue;
    if (has_role(node, pb::FEEDER) && hand->feeder == Step::kNeeded)
      prepare_worker(node, pb::FEEDER);
    if (has_role(node, pb::TRAINER) && hand->trainer == Step::kNeeded && tables_ == Step::kDone) {
      prepare_worker(node, pb::TRAINER);
    }
    all = all && hand->feeder != Step::kAsked && hand->trainer != Step::kAsked;
  }
  return all;
}

void JobDriver::prepare_worker(const pb::NodeInfo& node, pb::Role role) {
  const std::weak_ptr weak = workers_.at(id_of(node));
  const auto step = role == pb::FEEDER ? &Hand::feeder : &Hand::trainer;
  weak.lock().get()->*step = Step::kAsked;
  const auto prepared = [=, this, scans = run_.stage().kind() == pb::Stage::SCAN](
                            Hand& hand, const pb::Prepared& brought) {
    hand.*step = Step::kDone;
    if (role == pb::TRAINER) return list_feeders(id_of(node));
    if (scans && run_.stage().kind() != pb::Stage::SCAN) hand.feeder = Step::kNeeded;
    if (std::exchange(hand.listed, true)) return;
    run_.add_feeder(node, brought);
    list_feeders();
  };
  const auto refused = [=, this](Hand& hand, const std::string& reason) {
    if (!begun_ || hand.listed) throw Error("{}", with_origin(reason, node));
    spdlog::warn("{} is left out of this job: {}", node_name(node), reason);
    hand.left_out = true;
  };
  const auto go_on = [=, this, update = later()](const auto& handle, const auto& answer) {
    update([&] {
      if (const auto hand = weak.lock()) handle(*hand, answer);
      proceed();
    });
  };
  ask(
      self_, cluster_.reach<Member>(id_of(node)), preparation(role),
      [=](const pb::Prepared& brought) { go_on(prepared, brought); },
      [=](const std::string& reason) { go_on(refused, reason); });
}

void JobDriver::list_feeders(std::optional<NodeId> only_for) {
  pb::Feeders feeders;
  for (const auto& [id, hand] : workers_) {
    if (hand->listed) *feeders.add_nodes() = cluster_.roster.nodes().at(id);
  }
  for (const auto& [id, hand] : workers_) {
    if (hand->trainer != Step::kDone || only_for.value_or(id) != id) continue;
    tell(self_, cluster_.reach<Trainer>(id), feeders);
  }
}

template <class Reply, class Request>
void JobDriver::ask_shards(const Request& request, std::function<void()> then) {
  gather<Reply>(
      self_, [this](size_t rank) { return cluster_.reach<Shard>(id_of(shards_[rank])); },
      std::vector(shards_.size(), request),
      [update = later(), then = std::move(then)](const auto& /*replies*/) { update(then); },
      [this, update = later()](size_t rank, const std::string& reason) {
        update([&] { fail(with_origin(reason, shards_[rank])); });
      });
}

void JobDriver::prepare_shards() {
  const pb::Job& job = run_.job();
  if (job.from_last_job()) require_continuable(job, cluster_.tables);
  const bool shared = !job.output().empty() && cluster_.handles.size() > 1;
  const auto mark = shared ? mark_folder(node_.host.disk, job.output(), epoch_) : nullptr;
  cluster_.tables.reset();
  tables_ = Step::kAsked;
  shards_ = cluster_.roster.with(pb::SHARD);
  ask_shards<pb::Prepared>(preparation(pb::SHARD), [this, mark] {
    tables_ = Step::kDone;
    proceed();
  });
}

void JobDriver::proceed() {
  gathered_ = gathered_ || cluster_.roster.missing(run_.job().workers()).empty();
  if (!gathered_) return;
  const bool prepared = prepare_workers();
  if (stage_ == Step::kNeeded && prepared && run_.has_input()) {
    if (run_.stage().kind() == pb::Stage::SCAN || tables_ == Step::kDone) {
      stage_ = Step::kAsked;
      begun_ = true;
      run_.begin_stage();
    } else if (tables_ == Step::kNeeded && cluster_.roster.missing(0).empty()) {
      prepare_shards();
    }
  }
  hand_out_tasks();
}

void JobDriver::hand_out_tasks() {
  if (run_.stage().kind() == pb::Stage::SAVE) {
    while (auto lease = run_.lease(NodeId{})) save_partition(std::move(*lease));
    return;
  }
  std::erase_if(wanting_tasks_,
                [this](const auto& want) { return give_task(want.first, want.second); });
}

bool JobDriver::give_task(NodeId node, const Promise<pb::Lease>& promise) {
  const auto hand = workers_.find(node);
  if (hand == workers_.end() || hand->second->feeder != Step::kDone) return false;
  auto lease = run_.stage().kind() == pb::Stage::SAVE ? std::nullopt : run_.lease(node);
  if (lease) deliver(promise)(std::move(*lease));
  return lease.has_value();
}

void JobDriver::save_partition(pb::Lease lease) {
  const pb::NodeInfo& shard = shards_[lease.task() % shards_.size()];
  pb::Save save;
  *save.mutable_lease() = std::move(lease);
  ask(
      self_, cluster_.reach<Shard>(id_of(shard)), std::move(save),
      [this, update = later()](const pb::SavedPartition& saved) {
        update([&] { run_.partition_saved(saved); });
      },
      [this, shard, update = later()](const std::string& reason) {
        update([&] { fail(with_origin(reason, shard)); });
      });
}

void JobDriver::end_stage() {
  stage_ = Step::kDone;
  run_.end_stage();
  const pb::Stage& stage = run_.stage();
  if (stage.kind() == pb::Stage::TRAIN) {
    ask_shards<pb::Ready>(run_.runs_of_pass(), [this] { advance(); });
  } else if (!stage.folder().empty()) {
    offload(
        self_, committer_,
        [host = node_.host, folder = stage.folder(), model = run_.model(), claim = output_claim_] {
          commit_model(host.disk, folder, model);
          return pb::Ready();
        },
        [this, update = later()](const pb::Ready&) { update([this] { advance(); }); },
        [this, update = later()](const std::string& reason) { update([&] { fail(reason); }); });
  } else {
    advance();
  }
}

void JobDriver::advance() {
  const bool scanned = run_.stage().kind() == pb::Stage::SCAN;
  if (!run_.advance()) {
    if (!run_.has_failed()) cluster_.tables = run_.job();
    return finish();
  }
  for (const auto& [id, hand] : workers_) {
    if (scanned && hand->feeder == Step::kDone) hand->feeder = Step::kNeeded;
  }
  stage_ = Step::kNeeded;
  proceed();
}

void JobDriver::fail(const std::string& message) {
  if (!done_) return;
  if (!run_.fail(message) || tables_ != Step::kDone) return finish();
  update([this] {
    stage_ = Step::kAsked;
    run_.begin_stage();
    hand_out_tasks();
  });
}

void JobDriver::finish() {
  for (const auto& [id, handle] : cluster_.handles) {
    tell(self_, cluster_.reach<Member>(id), pb::EndJob());
  }
  for (const auto& want : std::exchange(wanting_tasks_, {})) refuse(want.second)(kOtherJob);
  output_claim_ = nullptr;
  std::exchange(done_, nullptr)(run_.summary());
}

}  // namespace troupe
