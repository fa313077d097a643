#include "runtime/master/cluster/health.hpp"

#include "runtime/master/cluster/roster.hpp"

namespace troupe {

void Health::hear(const pb::Launched& launched) {
  for (const pb::Supervised& process : launched.processes()) {
    if (processes_.size() < Roster::kMaxNodes) processes_[process.name()] = process;
  }
}

void Health::note_departure(const pb::NodeInfo& node, const std::string& reason) {
  vitals_.erase(id_of(node));
  doings_.erase(id_of(node));
  ++departed_;
  if (departures_.size() == kMaxDepartures) departures_.pop_back();
  departures_.push_front({{}, clock_.now()});
  departures_.front().what.set_node(node_name(node));
  departures_.front().what.set_reason(reason);
}

void Health::note_checkpoint(const pb::Checkpoint& checkpoint) {
  const pb::Progress& progress = checkpoint.progress();
  const bool in_pass = progress.stage().kind() == pb::Stage::TRAIN;
  checkpoint_ = {{}, clock_.now()};
  auto& last = checkpoint_->what;
  last.set_records_trained(progress.summary().records_trained() +
                           (in_pass ? progress.metrics().records() : 0));
  for (const auto& chain : checkpoint.tables().chains()) {
    for (const auto& file : chain.files()) last.set_bytes(last.bytes() + file.bytes());
  }
}

void Health::describe(pb::ClusterStatus& status) const {
  constexpr double kSaturated = 0.9;
  const auto with_age = [&](auto dated) {
    dated.what.set_seconds_ago(Seconds(clock_.now() - dated.time).count());
    return dated.what;
  };
  for (auto& node : *status.mutable_nodes()) {
    const auto doing = doings_.find(id_of(node.info()));
    if (status.job().stalled() && doing != doings_.end()) node.set_doing(doing->second);
    const auto found = vitals_.find(id_of(node.info()));
    if (found == vitals_.end()) continue;
    *node.mutable_vitals() = found->second;
    // An overloaded master is slow to lease tasks, which to trainers looks like a slow feeder.
    if (status.job().bottleneck() == pb::FEEDER && found->second.load() > kSaturated &&
        role_names(node.info()) == std::vector{role_name(pb::MASTER)}) {
      status.mutable_job()->set_bottleneck(pb::MASTER);
    }
  }
  for (const auto& [name, process] : processes_) *status.add_processes() = process;
  for (const auto& departure : departures_) *status.add_departures() = with_age(departure);
  status.set_departed(departed_);
  if (checkpoint_) *status.mutable_checkpoint() = with_age(*checkpoint_);
  status.set_reports(reports_);
}

}  // namespace troupe
