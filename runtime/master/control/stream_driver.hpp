#pragma once

#include "runtime/master/cluster/stream_log.hpp"
#include "runtime/master/control/source_caller.hpp"
#include "runtime/master/job/running_job.hpp"

namespace troupe {

/// Decides for one epoch's JobDriver what a stream does between its rounds: train the next one,
/// publish the model, wait or stop.
///
/// A round is in the ledger before any of its tasks is leased. A recovery trains the ledger's
/// rounds again from the checkpoint on, before it does anything else, and the partitions drop the
/// runs that they have. A round is released, and leaves the ledger, once every kept checkpoint is
/// past it.
class StreamDriver {
 public:
  enum class Step { kWait, kTrain, kPublish, kCheckpoint, kFinish };

  /// Gives the job the round that its checkpoint was in, so construct it before the job resumes.
  StreamDriver(const Epoch& epoch, RunningJob& running);
  /// Call it before the epoch's first commit, which then also waits for the output folder.
  void start();
  void close() { source_.close(); }

  /// Says what the job does next, while it is at a round that has not begun. After kTrain the job
  /// has the round's tasks.
  Step next();
  /// Looks at the source if that is due, for the lag and to release rounds.
  void look_if_due();
  /// Call it when the current round's tasks are done, before the job moves on.
  void end_round();
  /// Commits and publishes the version that the current stage has saved, and calls `then`.
  void publish(Callback then);
  /// Call it when the shards have their tables, and whenever a checkpoint is committed. `began` is
  /// when that checkpoint began.
  void note_checkpoints(std::optional<Time> began);

  void describe(pb::Status& status) const;

 private:
  const pb::Stream& settings() const { return running_.job().stream(); }
  StreamAccount& account() { return *running_.results().stream(); }
  Time now() const { return epoch_.context.host.clock.now(); }
  bool is_due_to_publish();
  Step next_when_stopping();
  RoundLimit limit() const;
  /// Returns the oldest rounds that no checkpoint needs any more.
  std::vector<pb::StreamRound> rounds_to_release() const;
  /// Polls the source. With a limit of no tasks, it only looks.
  void poll(RoundLimit limit);
  void take_in(SourceCaller::Answer& answer, bool takes);
  void note_nothing_taken();
  void tick(uint32_t seconds);
  void log_progress();

  const Epoch& epoch_;
  RunningJob& running_;
  StreamLog log_;
  SourceCaller source_;

  /// No recovery can need the rounds up to this one.
  uint32_t safe_rounds_ = 0;
  /// Whether the next round is being asked for or committed.
  bool taking_ = false;
  bool look_is_due_ = false;
  bool has_been_idle_ = false;
  bool stopping_ = false;
  /// Whether the stop has asked for a checkpoint, and how often it has failed to release rounds.
  bool has_last_checkpoint_ = false;
  uint32_t failed_releases_ = 0;

  /// The size that lets a round take `round_seconds`, at the speed of the last one.
  uint64_t round_bytes_ = uint64_t{64} << 20;
  /// When the current round was taken. It is empty for a round of an earlier epoch.
  std::optional<Time> round_taken_;
  /// The last news from the source, without its tasks and marks.
  StreamNews news_;
  /// When the job first saw the oldest input of the current round.
  std::optional<Time> oldest_in_round_;
  /// Since when the source has had nothing.
  std::optional<Time> quiet_since_;
  /// When the job last began to publish, or else when the epoch began.
  Time publishing_began_;
  /// When the last published version, and the last checkpoint that servers may follow, were taken.
  std::optional<Time> version_taken_;
  std::optional<Time> checkpoint_taken_;
  std::optional<uint64_t> pinned_;
  /// The time and the number of trained records when progress was last looked at for the log.
  Time logged_at_;
  uint64_t logged_records_ = 0;
  WarningPace loss_warnings_;
};

}  // namespace troupe
