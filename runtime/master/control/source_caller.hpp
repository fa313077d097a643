#pragma once

#include "runtime/data/stream/stream_source.hpp"
#include "runtime/host/warning_pace.hpp"
#include "runtime/master/control/epoch.hpp"

namespace troupe {

/// Calls a stream's source on the thread that the master keeps for it, one call at a time. It waits
/// out an outage of the source, for as long as the job would wait for a pipe command.
class SourceCaller {
 public:
  struct Answer {
    /// The last of the rounds that were released, or 0 if none was.
    uint32_t released = 0;
    std::optional<std::string> release_failure;
    /// What the source has. It is empty if the source could not be reached, and `failure` says why.
    std::optional<StreamNews> news;
    std::string failure;
    /// The version that `troupe rollback` has pinned in the job's output folder.
    std::optional<uint64_t> pinned;
  };

  /// The source starts from `marks`. Throws if the master may not run the job's list command.
  SourceCaller(const Epoch& epoch, pb::Job job, std::vector<pb::StreamMark> marks);

  /// Releases `rounds` in order, polls the source, and calls `then`. It must not be busy.
  void call(std::vector<pb::StreamRound> rounds, RoundLimit limit,
            std::function<void(Answer&)> then);
  /// Makes `is_ready` false for a while.
  void pause(Seconds time);
  /// Lets go of the source, on its own thread, because that may have to wait for the network.
  void close();

  bool is_busy() const { return busy_; }
  /// Whether it is neither busy nor pausing. It pauses by itself after a failure.
  bool is_ready() const { return !busy_ && pauses_ == 0; }
  /// Why the last poll failed. It is empty if that succeeded.
  const std::string& failure() const { return failure_; }

 private:
  /// What the source's thread uses.
  struct Work;

  void take_in(const Answer& answer);

  const Epoch& epoch_;
  Seconds patience_;
  Seconds first_pause_;
  std::shared_ptr<Work> work_;
  bool busy_ = false;
  uint32_t pauses_ = 0;
  std::string failure_;
  std::optional<Time> failing_since_;
  WarningPace poll_warnings_;
  WarningPace release_warnings_;
};

}  // namespace troupe
