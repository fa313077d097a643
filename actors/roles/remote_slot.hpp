#pragma once

#include "actors/node/shard_threads.hpp"
#include "runtime/net/link.hpp"
#include "runtime/trainer/remote_training_loop.hpp"

namespace troupe {

/// The ways to a job's shards, in order of rank. A null link stands for the shard of this node.
struct ShardLinks {
  std::vector<std::shared_ptr<Link>> links;
  std::weak_ptr<ShardThreads> own_shard;
};

/// Trains one parcel at a time against shards on other nodes. Its worker sends the requests itself,
/// and the thread that receives the last reply hands them all back to the worker. So the trainer's
/// actor hears only how a parcel ends.
///
/// Only one step is under way at a time, so the members need no lock. The trainer may call `train`
/// or `ask_again` only after a callback has told it that the slot has stopped.
class RemoteSlot : public std::enable_shared_from_this<RemoteSlot> {
 public:
  /// The ways in which work on a parcel stops. They are called on any thread.
  struct Callbacks {
    std::function<void(pb::Report)> finished;
    /// `again` says whether the same request has been refused before.
    std::function<void(size_t rank, const std::string& reason, bool again)> refused;
    std::function<void(const std::string& message)> failed;
  };

  RemoteSlot(std::unique_ptr<RemoteTrainingLoop> loop, Worker worker, const Clock& clock,
             Callbacks callbacks)
      : loop_(std::move(loop)),
        worker_(std::move(worker)),
        clock_(clock),
        callbacks_(std::move(callbacks)) {}

  void train(pb::Parcel parcel, std::shared_ptr<const ShardLinks> shards);
  /// Sends the last requests again, after one of them was refused.
  void ask_again(std::shared_ptr<const ShardLinks> shards);

 private:
  /// Has the worker call `step`, and send what it returns.
  void work(std::function<RemoteTrainingLoop::Next()> step);
  void send_requests();
  /// Counts one answer, and goes on after the last.
  void count_answer();

  std::unique_ptr<RemoteTrainingLoop> loop_;
  Worker worker_;
  const Clock& clock_;
  Callbacks callbacks_;
  std::shared_ptr<const ShardLinks> shards_;
  std::vector<ShardRequest> requests_;
  std::vector<ShardAnswer> answers_;
  /// The answers that are still to come, and one more until all the requests have been sent.
  std::atomic<size_t> unanswered_ = 0;
  bool was_refused_ = false;
  Time asked_;
  Seconds waited_ = {};
};

}  // namespace troupe
