#pragma once

#include "runtime/master/control/epoch.hpp"
#include "runtime/master/job/job_results.hpp"

namespace troupe {

/// Copies the bad rows that an epoch counts to their file, on the disk thread. A failed write fails
/// the job.
class BadRowWriter {
 public:
  /// While more than this many bytes of bad rows wait for the disk, no task is leased.
  static constexpr size_t kPauseBytes = size_t{16} << 20;
  /// The job fails if more than this many bytes of bad rows wait for the disk. Leasing pauses well
  /// before that, but tasks that are already leased can still add rows.
  static constexpr size_t kMaxBytes = size_t{1} << 30;
  /// A stream's file of bad rows is set aside when it has this size, in place of the one before.
  static constexpr size_t kStreamFileBytes = size_t{16} << 20;

  BadRowWriter(const Epoch& epoch, JobResults& results) : epoch_(epoch), results_(results) {}

  /// Starts to write the rows that have been counted since the last call.
  void flush();
  /// Calls `then` once all rows counted so far are in the file, which may be at once. It is never
  /// called if a write has failed.
  void when_written(const Callback& then);

  bool is_idle() const { return waiting_bytes_ == 0; }
  bool is_behind() const { return waiting_bytes_ > kPauseBytes; }
  /// Throws if more than kMaxBytes wait for the disk, unless the job has failed already.
  void check_backlog() const;

 private:
  void append(std::string text, Callback then);

  const Epoch& epoch_;
  JobResults& results_;
  /// Appends text to the file of bad rows. It is empty until the epoch has a bad row. Only the disk
  /// thread calls it.
  std::function<void(std::string_view)> write_;
  size_t waiting_bytes_ = 0;
};

}  // namespace troupe
