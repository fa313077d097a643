#pragma once

#include <spdlog/common.h>

#include "runtime/master/cluster/job_queue.hpp"
#include "runtime/master/cluster/recent_jobs.hpp"
#include "runtime/master/control/model_reporter.hpp"
#include "runtime/master/control/resizer.hpp"

namespace troupe {

/// The master's jobs, from when they are submitted until their clients have the result. The first
/// job in the queue claims its output folder, and then gets a JobDriver for each epoch.
class JobScheduler {
 public:
  /// Starts the first job that the ledger holds, if any. The start and end of each job are logged
  /// at `event_level`.
  JobScheduler(const MasterContext& context, Membership& membership,
               spdlog::level::level_enum event_level);

  /// Queues a job. If the same job is in the queue already, the client follows that one instead.
  /// `responder` gets the job's summary.
  void submit(const pb::Submit& submit, const std::shared_ptr<Peer>& client,
              const Responder<pb::Summary>& responder);
  /// Forgets a client whose connection has ended. Its job goes on. Other peers are ignored.
  void lose_client(PeerId client);
  pb::Cancelled cancel(const pb::Cancel& request);
  /// Calls `then(true)` once all that the running job has trained so far is in a checkpoint. Calls
  /// `then(false)` if no job is running, or if no such checkpoint can be taken.
  void checkpoint(const std::function<void(bool)>& then);
  void resize(uint32_t shards, const Responder<pb::Resized>& responder) {
    resizer_.resize(shards, responder);
  }
  /// Takes a checkpoint, ends or suspends every job, and then calls `then`.
  void stop(const Callback& then);

  /// The running job's driver, or null if no job has one.
  JobDriver* driver() const { return driver_.get(); }
  bool is_stopping() const { return stopping_; }
  /// The nodes or files that the current job lacks, or that any job would lack, in words.
  std::string missing() const;
  /// The status as the client with this token sees it, without the nodes.
  pb::ClusterStatus status(JobQueue::Token token) const;
  const RecentJobs& recent() const { return recent_; }
  /// The history of the current job, or else of the last one.
  History::Samples history() const;
  /// The job whose tables a new job would continue from, if it were submitted now.
  std::optional<pb::Job> last_job() const;
  /// The first stream in the queue, or else the one that can be resumed, if there is one.
  std::optional<pb::Job> stream_job() const;

 private:
  struct Follower {
    PeerId client;
    std::function<void(pb::Summary)> answer;
  };

  /// Whether unfinished jobs stay in the ledger, and run when the master starts again.
  bool keeps_jobs() const { return context_.ledger && !context_.one_job; }
  /// Whether the first job in the queue has started.
  bool has_current_job() const { return driver_ || claiming_; }
  const pb::Plan& current_plan() const { return jobs_.jobs().front().plan; }
  /// Queues a submitted job, or answers with the result of an earlier submission. `saved_digest` is
  /// the digest of the model in the job's output folder, if one was found there.
  void enqueue(const pb::Submit& submit, const std::shared_ptr<Peer>& client,
               const Responder<pb::Summary>& responder,
               const std::optional<std::string>& saved_digest);
  /// Makes the running stream go on in a new epoch, with the settings that it now has in the queue.
  void apply_stream_settings();
  /// Answers every client and drops the running job, but leaves the jobs in the ledger as they are.
  void suspend_jobs();
  /// Commits the ledger and calls `then`. A failed commit is only logged, and `then` still runs.
  void save(const Callback& then);
  void start_next();
  /// Runs a step of the current job. If that throws, the job ends with the exception's message.
  void attempt(const Callback& step);
  void refuse_to_drop_work() const;
  void claim_output();
  void begin_job();
  void begin_epoch();
  void epoch_ended(const std::optional<pb::Summary>& summary);
  void end_job(pb::Summary summary);
  /// Adds the current job to the recent ones, and leaves its report if it has finished.
  void record_result(const pb::Summary& summary);
  /// Removes the files that a failed or cancelled save has left in `folder`.
  void discard_save(const std::string& folder);
  void remove_checkpoints(uint64_t epoch);
  /// Takes the job at `place` out of the queue, commits that, and then sends its clients `summary`.
  void tell_followers(size_t place, const pb::Summary& summary);

  const MasterContext& context_;
  Membership& membership_;
  spdlog::level::level_enum event_level_;
  /// The last epoch of a master with no ledger. It starts from the node's random id, so that no
  /// earlier master has used the same numbers.
  uint64_t epoch_ = context_.own_node.id();
  JobQueue jobs_{context_.ledger.get(), !context_.one_job};
  std::map<JobQueue::Token, Follower> followers_;
  /// The number of submissions that wait for the disk thread to check whether an earlier result's
  /// model is still in its output folder.
  size_t model_checks_ = 0;
  std::shared_ptr<JobDriver> driver_;
  Resizer resizer_{context_, membership_, driver_};
  /// Whether the current job waits for the disk thread to claim its output folder.
  bool claiming_ = false;
  std::shared_ptr<void> output_claim_;
  /// Whether the ledger's JobRecord describes the current job, and not an earlier one.
  bool recorded_ = false;
  bool cancelled_ = false;
  bool stopping_ = false;
  pb::Status last_job_;
  bool last_job_failed_ = false;
  History::Samples last_history_;
  RecentJobs recent_{context_.host.clock};
  ModelReporter reporter_{context_};
};

}  // namespace troupe
