#pragma once

#include "messages/cluster.pb.h"
#include "messages/state.pb.h"
#include "runtime/storage/ledger.hpp"

namespace troupe {

/// The ledger's account of the job that began last, with its checkpoints. It puts changes in
/// the ledger, and the caller commits them. Not thread-safe.
class JobRecord {
 public:
  /// A job fails when it goes back to the same checkpoint more often than this.
  static constexpr uint32_t kMaxFruitlessRecoveries = 100;

  explicit JobRecord(Ledger& ledger);

  /// If starting `plan` would throw away an unfinished job's work, this says how the two jobs
  /// differ.
  std::optional<std::string> objection(const pb::Plan& plan) const;
  /// Resumes the last job if `plan` is the same work and it has not finished. Otherwise `plan`
  /// replaces it.
  void begin(const pb::Plan& plan);
  /// Counts a recovery. Throws after more than kMaxFruitlessRecoveries with no checkpoint between.
  void note_recovery();
  /// Makes the checkpoint before the last the one to resume from. Returns false if there is none.
  bool fall_back();
  /// Adds a checkpoint. At most two are kept.
  void add(pb::Checkpoint checkpoint);
  /// Ends the job. One that failed can be resumed, and one that finished keeps one checkpoint, for
  /// --continue.
  void end(bool failed);
  /// Notes that a stream has stopped without a failure. It stays unfinished, so it can be resumed.
  void pause();
  /// Drops the job's checkpoints, plan and rounds, so that it cannot be resumed.
  void forget();

  /// The checkpoint to resume from, or null if there is none.
  const pb::Checkpoint* checkpoint() const;
  /// The oldest checkpoint that the job could fall back to, or null if there is none.
  const pb::Checkpoint* oldest_checkpoint() const;
  /// The job's settings, if it is a stream that can be resumed.
  std::optional<pb::Job> stream() const;
  /// The final checkpoint of the last job that finished. It is null if there is none, and once a
  /// later job has a checkpoint.
  const pb::Checkpoint* finished() const;
  /// Returns the job's settings from one of this record's checkpoints. The dictionary is stored
  /// separately, so this puts it back in.
  pb::Job job_of(const pb::Checkpoint& checkpoint) const;
  bool has_fallen_back() const { return fallen_back_; }
  uint32_t recoveries() const { return record_.recoveries(); }
  /// Names the checkpoints whose files must stay.
  pb::Prune kept() const;

 private:
  void save();
  bool failed_untrained() const;

  Ledger& ledger_;
  pb::JobRecord record_;
  pb::Dictionary dictionary_;
  bool fallen_back_ = false;
};

/// Whether there is a checkpoint, and its job had trained on any record by then.
bool has_trained(const pb::Checkpoint* checkpoint);

/// Returns the settings of the stream that can be resumed from a state folder, if there is one. It
/// makes no ledger where there is none, and throws if another process has the ledger open.
std::optional<pb::Job> unfinished_stream(Disk& disk, const std::string& state);

/// Frees the state folder of a master that was started for one job. Call it once the user has the
/// result: until then, the same command gives that result again and trains nothing twice.
void close_job(Disk& disk, const std::string& state);

}  // namespace troupe
