#pragma once

#include "runtime/master/control/master_control.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/runtime/master/control/fake_io.hpp"
#include "tests/runtime/master/job/finished_batch.hpp"

namespace troupe::test {

/// Keeps how the master ended a request. Both fields stay empty until it does.
template <class Reply>
struct Awaited {
  std::optional<Reply> reply;
  std::string refusal;

  Responder<Reply> responder() {
    return {[this](Reply answer) { reply = std::move(answer); },
            [this](const Refusal& why) { refusal = why.message; }};
  }
};

/// A master with no actor, which two shards and one worker have joined. Its jobs train on two small
/// files. Nothing happens unless the test answers a request, runs the disk or moves the clock.
class FakeCluster : public FakeHost {
 public:
  explicit FakeCluster(bool keeps_state = true);

  /// Starts the master anew from what its ledger has committed, and lets new nodes join it.
  /// `shards` is 1 or 2.
  void restart_master(uint32_t shards = 2);
  FakePeer& join_shard(uint32_t rank);
  /// Joins a node that has a feeder and a trainer.
  FakePeer& join_worker();
  void lose(const FakePeer& peer);

  /// Submits a job from a new client. `settings` is more text for the job file.
  Awaited<pb::Summary>& submit(const std::string& settings = "");
  /// Submits a job and calls `settle`. The job's first pass is then open.
  Awaited<pb::Summary>& start_job(const std::string& settings = "");
  /// Runs disk work and due timers, and answers every request with a minimal valid reply, until
  /// nothing is left to run or answer.
  void settle();
  /// Reads every task of a job with one pass, as one batch each.
  void read_all_tasks();
  /// Calls `read_all_tasks`, and settles the cluster.
  void finish_job();

  /// Asks for a task as the feeder of `node`. The result is filled in when the master gives one.
  std::optional<pb::Lease>& ask_for_task(const FakePeer& node);
  /// Asks for a task as the worker's feeder. Throws unless the master gives one at once.
  pb::Lease take_task() { return ask_for_task(*worker).value(); }
  /// Reports a batch of ten records. If `bad_row` is not empty, the batch also had that bad row.
  pb::Pace report(const pb::Lease& lease, uint32_t batch, const std::string& bad_row = "");
  /// Asks for a checkpoint. The result is filled in with whether it was taken.
  std::optional<bool>& ask_for_checkpoint();

  pb::ClusterStatus status() const { return master->status(request_for_health()); }
  /// The running job's epoch, or 0 if no job runs.
  uint64_t epoch();
  /// The progress in the newest checkpoint that would survive a crash. Throws if there is none.
  pb::Progress committed_progress();
  /// The record of the last job, as it would survive a crash.
  pb::JobRecord committed_record();

  FakeIo io{clock};
  std::unique_ptr<MasterControl> master;
  FakePeer* shard0 = nullptr;
  FakePeer* shard1 = nullptr;
  FakePeer* worker = nullptr;
  /// The client of the last submission.
  std::shared_ptr<FakePeer> client;

 private:
  FakePeer& join(pb::NodeInfo node);

  bool keeps_state_;
  uint64_t last_id_ = 0;
  /// Every node that has ever joined, so that references to lost ones stay valid.
  std::vector<std::shared_ptr<FakePeer>> nodes_;
  /// The nodes that are members now.
  std::vector<FakePeer*> members_;
  std::deque<Awaited<pb::Summary>> summaries_;
  std::deque<std::optional<pb::Lease>> leases_;
  std::deque<std::optional<bool>> checkpoints_;
};

/// A FakeCluster whose master was started without --state.
struct StatelessCluster : FakeCluster {
  StatelessCluster() : FakeCluster(false) {}
};

}  // namespace troupe::test
