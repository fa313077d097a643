#pragma once

#include "actors/roles/master/job_driver.hpp"

namespace troupe {

/// Changes the number of shards. It runs in the master's turns.
///
/// Partitions move as they do after a crash: the job takes a checkpoint, and goes on from it in a
/// new epoch. So there is no other path whose invariants would have to hold.
class Resizer {
 public:
  /// `driver` is the running job's, whichever that is at the time.
  Resizer(Master::pointer self, Node& node, Membership& cluster,
          const std::shared_ptr<JobDriver>& driver)
      : self_(self), node_(node), membership_(cluster), driver_(driver) {}

  void resize(uint32_t shards, const Promise<pb::Resized>& promise);
  /// Whether the epoch that is ending ends for this, and so is no recovery.
  bool is_moving() const { return moving_; }

 private:
  /// Returns whether it may go on. Otherwise the request has its answer.
  bool may_go_on();
  void move();
  void fail(const std::string& why);

  Master::pointer self_;
  Node& node_;
  Membership& membership_;
  const std::shared_ptr<JobDriver>& driver_;
  /// Set while there is a request.
  std::optional<Promise<pb::Resized>> promise_;
  uint32_t wanted_ = 0;
  std::shared_ptr<void> mark_;
  bool moving_ = false;
};

}  // namespace troupe
