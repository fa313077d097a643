#pragma once

#include "messages/cluster.pb.h"
#include "messages/state.pb.h"
#include "runtime/storage/ledger.hpp"

namespace troupe {

/// The ledger's account of the job that began last, with its checkpoints. It commits nothing
/// itself. Not thread-safe.
class JobRecord {
 public:
  /// A job fails when it has gone back to one checkpoint this often.
  static constexpr uint32_t kMaxFruitlessRecoveries = 100;

  explicit JobRecord(Ledger& ledger);

  /// Why starting `plan` would throw away another job's work, if it would.
  std::optional<std::string> objection(const pb::Plan& plan) const;
  /// Resumes the last job if that is the same work and has not finished. Otherwise it is dropped.
  void begin(const pb::Plan& plan);
  /// Throws if the job gets nowhere.
  void note_recovery();
  /// Makes the checkpoint before the last the one to resume from. Returns false if there is none.
  bool fall_back();
  void add(pb::Checkpoint checkpoint);
  /// A job that failed can be resumed.
  void end(bool failed);
  /// Drops the checkpoints.
  void forget();

  /// These may be null.
  const pb::Checkpoint* checkpoint() const;
  /// The end of the last job that finished, until another has trained.
  const pb::Checkpoint* finished() const;
  /// The job of one of those, with the dictionary that they leave out.
  pb::Job job_of(const pb::Checkpoint& checkpoint) const;
  bool has_fallen_back() const { return fallen_back_; }
  uint32_t recoveries() const { return record_.recoveries(); }
  pb::Prune kept() const;

 private:
  void save();

  Ledger& ledger_;
  pb::JobRecord record_;
  pb::Dictionary dictionary_;
  bool fallen_back_ = false;
};

/// Frees the folder of a master that was there for one job. Call it once the user has the result:
/// until then, the same command gives that result again and trains nothing twice.
void close_job(Disk& disk, const std::string& state);

}  // namespace troupe
