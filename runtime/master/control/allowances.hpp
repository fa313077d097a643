#pragma once

#include <map>
#include <optional>
#include <vector>

#include "messages/cluster.pb.h"
#include "runtime/base/ids.hpp"

namespace troupe {

/// How many runs a job may have in flight, over all its trainers, once it has trained `batches`
/// batches. It is nullopt if there is no limit.
///
/// Early in training the weights change fast, and gradients that are computed from the same weights
/// are mostly wasted. So a job starts with one run in flight, soon has two, and then gains more at
/// a growing pace. docs/concurrency.md has the measurements behind the constants.
std::optional<uint64_t> limit_on_runs(const pb::Job& job, uint64_t batches);

/// How many more batches a job must train, after `batches`, before its limit on runs grows. The job
/// must have such a limit.
uint64_t batches_until_limit_grows(const pb::Job& job, uint64_t batches);

/// What to multiply the learning rate by once `fraction` of a job's training is done, if its
/// updates have had the given staleness.
///
/// Stale updates make the weights swing around their best values, and the model keeps whatever
/// swing it has when training stops. So the rate is lowered near the end, unless the job has a
/// schedule that does so already. A job with no stale update keeps its full rate, and so its bits.
float cool_down_factor(const pb::Job& job, const pb::Staleness& staleness, double fraction);

/// What share of its training a job must do, after `fraction`, before that factor may fall again.
/// It is nullopt if the factor will fall no more.
std::optional<double> fraction_until_rate_falls(const pb::Job& job, double fraction);

/// Divides the job's limit on runs in flight among its trainers, as evenly as their threads allow.
/// Any trainer can train any run, so some may get nothing while the limit is low. Not thread-safe.
class Allowances {
 public:
  using Changes = std::vector<std::pair<NodeId, pb::Allowance>>;

  /// Adds a trainer, from its answer to the job.
  void add(NodeId node, const pb::Prepared& prepared);
  void remove(NodeId node);
  /// Makes the next division start from another trainer, in case those that have an allowance
  /// cannot use it.
  void rotate();

  /// Divides `limit`, and returns the allowances that trainers have not been told yet. It takes no
  /// time to speak of if nothing has changed.
  Changes divide(std::optional<uint64_t> limit, float rate_factor = 1);
  /// How many runs the trainers can have in flight. A higher limit holds none of them back.
  uint64_t most_runs() const { return most_runs_; }
  /// Fills in the numbers of threads that there are, and that may work.
  void describe(pb::Status& status) const;

 private:
  struct Trainer {
    uint32_t threads = 0;
    uint32_t most_runs = 0;
    /// The runs that it was last allowed. It is empty until the trainer has been told.
    std::optional<uint32_t> told = {};
  };

  std::map<NodeId, Trainer> trainers_;
  /// The sum of the trainers' `most_runs`.
  uint64_t most_runs_ = 0;
  /// The limit that was divided last. It is empty if the trainers have changed since.
  std::optional<uint64_t> divided_;
  float rate_factor_ = 1;
  size_t first_ = 0;
};

}  // namespace troupe
