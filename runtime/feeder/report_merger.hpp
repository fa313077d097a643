#pragma once

#include <map>
#include <optional>

#include "runtime/base/interval_set.hpp"
#include "runtime/feeder/sync_steps.hpp"
#include "runtime/host/clock.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe {

/// Merges the reports that a feeder gets from trainers, and decides when the master is told. The
/// size of a merged report has a bound that does not depend on its number of records, apart from
/// the text of bad rows and fetched values.
///
/// A report is due when it reaches a limit of the master's Pace, but not before the master has
/// answered the one before. So a busy master gets fewer reports. A report that finishes a task, or
/// that holds much text, waits for nothing.
///
/// No batch is in two reports, or in a report and in its lease's list of batches that are done.
/// What a lost feeder has not sent is trained again, and the partitions drop it. Not thread-safe.
class ReportMerger {
 public:
  /// A report goes at once if it has this many bytes of bad rows and fetched values.
  static constexpr size_t kMaxTextBytes = size_t{1} << 20;

  explicit ReportMerger(const pb::Job& job);

  /// Starts to take reports for the lease's task, and adopts the lease's pace. A lease of another
  /// stage ends the earlier leases.
  void begin(const pb::Lease& lease);
  /// Notes that a task has been read to its end, or to a failure.
  void end(const pb::TaskRead& read);
  /// Takes a trainer's report. It is ignored unless its task has begun and is not finished.
  void add(const pb::Report& report, Time now);

  /// Returns the merged report if it is due. The caller must send it, and call `answered` later.
  std::optional<pb::Finished> take(Time now);
  void answered(const pb::Pace& pace);
  /// When `take` should be called again if nothing else happens. It is empty if there is no need.
  std::optional<Time> deadline() const;

 private:
  struct OpenTask {
    /// The batches that are counted, here or by the master.
    IntervalSet counted;
    /// The task's number of batches. It is set when reading has ended.
    std::optional<uint32_t> batches = {};
    SyncSteps steps = {};
  };
  /// What the master has not been sent, apart from the scores.
  struct Unsent {
    pb::Finished report;
    std::map<uint32_t, IntervalSet> batches;
    std::map<uint32_t, uint64_t> unmixed;
    size_t text_bytes = 0;
    bool finishes_task = false;
  };

  bool is_sync() const { return batches_in_step_ > 0 && stage_->kind() == pb::Stage::TRAIN; }
  void add_times(const pb::Report& report);
  void count(uint32_t number, OpenTask& task, const pb::Tally& tally);
  /// Counts the task's whole steps in sync mode, and forgets the task if it is finished.
  void settle(uint32_t number);
  bool is_due(Time now) const;

  /// The number of batches in a step of sync mode, and 0 in other modes.
  uint32_t batches_in_step_;
  std::optional<pb::Stage> stage_;
  std::map<uint32_t, OpenTask> tasks_;
  Metrics metrics_{Metrics::kCoarse};
  Unsent unsent_;
  pb::Pace pace_;
  size_t unanswered_ = 0;
  /// When the first report came from a trainer, and when the first one came that is still unsent.
  std::optional<Time> first_report_;
  std::optional<Time> unsent_since_;
};

}  // namespace troupe
