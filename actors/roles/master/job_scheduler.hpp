#pragma once

#include <spdlog/common.h>

#include "actors/roles/master/resizer.hpp"
#include "runtime/master/cluster/job_queue.hpp"

namespace troupe {

/// The master's jobs, from when they are submitted until their clients have the result. It gives
/// the first of them a JobDriver for each epoch. It runs in the master's turns.
class JobScheduler {
 public:
  JobScheduler(Master::pointer self, std::shared_ptr<Node> node, Membership& cluster,
               spdlog::level::level_enum news);

  Promise<pb::Summary> submit(const pb::Submit& submit);
  /// Call it for each monitored actor that ends.
  void lose_client(const caf::actor_addr& who);
  pb::Cancelled cancel(const pb::Cancel& request);
  void checkpoint(const std::function<void(bool)>& then);
  Promise<pb::Resized> resize(uint32_t shards);
  /// Takes a checkpoint, ends or suspends every job, and then calls `then`.
  void stop(const std::function<void()>& then);

  /// Null while no job runs.
  JobDriver* driver() const { return driver_.get(); }
  bool is_stopping() const { return stopping_; }
  /// The nodes or files that a job would lack, in words.
  std::string missing() const;
  /// All but the nodes, for the client with this token.
  pb::ClusterStatus status(JobQueue::Token token) const;
  /// Of the running job, or of the last.
  History::Samples history() const { return driver_ ? driver_->run().history() : last_history_; }
  caf::result<pb::LastJob> last_job() const;

 private:
  struct Follower {
    caf::strong_actor_ptr client;
    Promise<pb::Summary> summary;
  };

  bool keeps_jobs() const { return node_->ledger && !node_->settings.one_job; }
  /// They stay in the ledger as they are.
  void suspend_jobs();
  /// Commits the ledger. What is then told is true even if that fails.
  void save(const std::function<void()>& then);
  void start_next();
  void refuse_to_drop_work(const pb::Plan& plan) const;
  /// The job ends if `first` throws.
  void begin_epoch(const std::function<void()>& first);
  void end_job(pb::Summary summary);
  void leave_history(const std::string& folder);
  void remove_checkpoints(uint64_t epoch);
  void tell_followers(size_t place, const pb::Summary& summary);

  Master::pointer self_;
  std::shared_ptr<Node> node_;
  Membership& membership_;
  spdlog::level::level_enum news_;
  /// With no ledger. It starts from the node's random id, so that no earlier master has had it.
  uint64_t epoch_ = node_->settings.info.id();
  JobQueue jobs_{node_->ledger.get(), !node_->settings.one_job};
  std::map<JobQueue::Token, Follower> followers_;
  std::shared_ptr<JobDriver> driver_;
  Resizer resizer_{self_, *node_, membership_, driver_};
  std::shared_ptr<void> output_claim_;
  /// Whether the ledger's record is of the running job.
  bool recorded_ = false;
  bool cancelled_ = false;
  bool stopping_ = false;
  pb::Status last_job_;
  bool last_job_failed_ = false;
  History::Samples last_history_;
};

}  // namespace troupe
