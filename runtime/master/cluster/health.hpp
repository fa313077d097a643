#pragma once

#include <deque>
#include <map>
#include <optional>

#include "messages/state.pb.h"
#include "runtime/host/clock.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe {

/// What a master has heard of its nodes' load, restarts and departures. It is only shown to people,
/// and no decision depends on it. Not thread-safe.
class Health {
 public:
  static constexpr size_t kMaxDepartures = 32;

  explicit Health(const Clock& clock) : clock_(clock) {}

  void hear(NodeId node, pb::Vitals vitals) { vitals_[node] = std::move(vitals); }
  void hear(const pb::Launched& launched);
  void note_departure(const pb::NodeInfo& node, const std::string& reason);
  void note_checkpoint(const pb::Checkpoint& checkpoint);
  /// Call it when the checkpoint is removed, or no longer belongs to the current job.
  void forget_checkpoint() { checkpoint_.reset(); }
  /// Keeps what a node has said that it is doing, to show while the job is stalled.
  void hear(NodeId node, const pb::Doing& doing) { doings_[node] = doing.what(); }
  void forget_doings() { doings_.clear(); }
  void note_reports(uint64_t parcels) { reports_ += parcels; }

  /// Adds the health to a status whose job and nodes are filled in already.
  void describe(pb::ClusterStatus& status) const;

 private:
  template <class What>
  struct Dated {
    What what;
    Time time;
  };

  const Clock& clock_;
  std::map<NodeId, pb::Vitals> vitals_;
  std::map<NodeId, std::string> doings_;
  std::map<std::string, pb::Supervised> processes_;
  std::deque<Dated<pb::ClusterStatus::Departure>> departures_;
  uint64_t departed_ = 0;
  std::optional<Dated<pb::ClusterStatus::LastCheckpoint>> checkpoint_;
  uint64_t reports_ = 0;
};

}  // namespace troupe
