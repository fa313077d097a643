#include "runtime/master/control/master_control.hpp"

#include <spdlog/spdlog.h>

#include "runtime/data/formats/format.hpp"
#include "runtime/master/cluster/log_tail.hpp"

namespace troupe {

MasterControl::MasterControl(MasterContext context)
    : context_(std::move(context)),
      membership_(context_, {[this](const auto& node) { joined(node); },
                             [this](const auto& node, const auto& why) { left(node, why); }}),
      event_level_(context_.own_node.address().empty() ? spdlog::level::debug
                                                       : spdlog::level::info) {
  context_.io.after(kStallWarning, [this] { warn_of_stall(); });
  look_into_silence();
}

pb::ClusterStatus MasterControl::status(const pb::StatusRequest& request) const {
  pb::ClusterStatus status = jobs_.status(request.token());
  for (const auto& [id, info] : membership_.roster().nodes()) {
    if (!request.with_nodes()) break;
    auto& node = *status.add_nodes();
    *node.mutable_info() = info;
    const bool spare = membership_.roster().is_spare(info) && info.roles_size() == 1;
    node.set_state(spare ? "spare" : driver() != nullptr ? driver()->state_of(id) : "idle");
  }
  if (request.with_health()) add_health(status);
  if (context_.log) context_.log->read(request, status);
  return status;
}

void MasterControl::add_health(pb::ClusterStatus& status) const {
  constexpr size_t kMaxSlots = 256;
  membership_.health.describe(status);
  jobs_.recent().describe(status);
  status.set_shards(membership_.roster().shard_count());
  *status.mutable_history() = jobs_.history();
  if (membership_.record) status.set_recoveries(membership_.record->recoveries());
  if (driver() == nullptr) return;
  const pb::Job& job = driver()->running().job();
  status.set_model(job.graph().name());
  Schema schema = schema_of(job.input());
  for (const FloatSlot& slot : schema.float_slots) schema.id_slots.push_back(slot.name);
  schema.id_slots.resize(std::min(schema.id_slots.size(), kMaxSlots));
  status.mutable_slots()->Add(schema.id_slots.begin(), schema.id_slots.end());
}

void MasterControl::stop(const Callback& then) {
  jobs_.stop([this, then] {
    then();
    for (const auto& [id, launcher] : launchers_) launcher->tell(pb::Exit());
    for (const auto& [id, node] : membership_.roster().nodes()) {
      if (id != id_of(context_.own_node)) membership_.reach(id).tell(pb::Exit());
    }
    context_.io.exit_own_node();
  });
}

void MasterControl::join(const pb::NodeInfo& node, const std::shared_ptr<Peer>& peer,
                         const Membership::OnWelcome& welcome) {
  membership_.admit(node, peer, welcome);
}

void MasterControl::lose_peer(PeerId peer, const std::string& reason) {
  jobs_.lose_client(peer);
  launchers_.erase(peer);
  if (const auto node = membership_.find(peer)) membership_.remove(*node, reason);
}

void MasterControl::joined(const pb::NodeInfo& node) {
  spdlog::log(event_level_, "{} has joined{}", node_name(node),
              jobs_.missing().empty() ? "" : "; waiting for " + jobs_.missing());
  if (driver() != nullptr) driver()->node_joined();
}

void MasterControl::left(const pb::NodeInfo& node, const std::string& reason) {
  const bool is_loss = membership_.roster().holds_partitions(node) ||
                       (driver() != nullptr && !membership_.roster().is_spare(node));
  if (!jobs_.is_stopping()) {
    spdlog::log(is_loss ? spdlog::level::warn : event_level_, "{} has left: {}", node_name(node),
                reason);
  }
  if (driver() != nullptr) driver()->lose(node, reason);
}

void MasterControl::hear(PeerId sender, pb::Vitals vitals) {
  if (const auto node = membership_.find(sender)) membership_.health.hear(*node, std::move(vitals));
}

void MasterControl::hear(const std::shared_ptr<Peer>& launcher, const pb::Launched& launched) {
  membership_.health.hear(launched);
  if (launchers_.emplace(launcher->id(), launcher).second) launcher->watch();
}

void MasterControl::lease(PeerId sender, const pb::LeaseRequest& request, const OnLease& answer) {
  const auto node = node_in(request.epoch(), sender);
  node ? driver()->want_task(*node, request.feeder(), answer) : answer(std::nullopt);
}

void MasterControl::task_read(PeerId sender, const pb::TaskRead& read) {
  if (const auto node = node_in(read.epoch(), sender)) driver()->task_read(*node, read);
}

pb::Pace MasterControl::finished(PeerId sender, const pb::Finished& finished) {
  membership_.health.note_reports(finished.parcels());
  const auto node = node_in(finished.epoch(), sender);
  return node ? driver()->report(*node, finished) : steady_pace(1);
}

void MasterControl::failure(PeerId sender, pb::Failure failure) {
  const auto node = node_in(failure.epoch(), sender);
  if (!node) return;
  failure.set_message(with_origin(failure.message(), membership_.roster().nodes().at(*node)));
  driver()->failure(failure);
}

void MasterControl::ask_nodes(
    const std::function<void(const pb::NodeInfo&, const pb::Doing&)>& then) {
  for (const auto& [id, node] : membership_.roster().nodes()) {
    const auto answer = [then, info = node](const pb::Doing& doing) { then(info, doing); };
    membership_.reach(id).ask(pb::Describe(), {answer, [](const Refusal&) {}});
  }
}

void MasterControl::look_into_silence() {
  constexpr Seconds kInterval = RunningJob::kStallTime / 2;
  context_.io.after(kInterval, [this] { look_into_silence(); });
  if (driver() == nullptr || driver()->running().silence() < kInterval || !jobs_.missing().empty())
    return membership_.health.forget_doings();
  ask_nodes([this](const pb::NodeInfo& node, const pb::Doing& doing) {
    if (membership_.roster().nodes().contains(id_of(node)))
      membership_.health.hear(id_of(node), doing);
  });
}

void MasterControl::warn_of_stall() {
  context_.io.after(kStallWarning, [this] { warn_of_stall(); });
  const pb::ClusterStatus now = status({});
  if (now.state() == pb::ClusterStatus::WAITING) return spdlog::info(now.job().doing());
  if (driver() == nullptr || driver()->running().silence() < kStallWarning) return;
  spdlog::warn("no progress for {:.0f} s: {}", driver()->running().silence().count(),
               now.job().doing());
  ask_nodes([](const pb::NodeInfo& node, const pb::Doing& doing) {
    spdlog::warn("{}: {}", node_name(node), doing.what());
  });
}

}  // namespace troupe
