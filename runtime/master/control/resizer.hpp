#pragma once

#include "runtime/master/control/job_driver.hpp"

namespace troupe {

/// Changes the number of shards, for one request at a time.
///
/// Partitions move as they do after a crash: the job takes a checkpoint, and goes on from it in a
/// new epoch. So resizing needs no separate way of moving them, with its own invariants to keep.
class Resizer {
 public:
  /// `driver` is the scheduler's own pointer, so it always gives the job that runs now, if any.
  Resizer(const MasterContext& context, Membership& membership,
          const std::shared_ptr<JobDriver>& driver)
      : context_(context), membership_(membership), driver_(driver) {}

  void resize(uint32_t shards, const Responder<pb::Resized>& responder);
  /// True while a resize is ending the job's epoch, which then does not count as a recovery.
  bool is_moving() const { return moving_; }

 private:
  /// Returns whether the resize is needed and possible. If it is not, this ends the request. Nodes
  /// and jobs come and go, so it is called again after each wait.
  bool may_go_on();
  /// Has each shard concerned confirm that it sees the master's state folder, and then takes a
  /// checkpoint.
  void check_folders(const pb::CheckFolder& check);
  void move();
  void answer(const pb::Resized& resized);
  void fail(const std::string& why);

  const MasterContext& context_;
  Membership& membership_;
  const std::shared_ptr<JobDriver>& driver_;
  /// The responder for the resize request that is being served. It is empty between requests.
  std::optional<Responder<pb::Resized>> responder_;
  uint32_t wanted_ = 0;
  FolderMark mark_{context_};
  bool moving_ = false;
};

}  // namespace troupe
