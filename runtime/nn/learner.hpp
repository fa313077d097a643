#pragma once

#include <optional>

#include "runtime/nn/fetch.hpp"
#include "runtime/nn/network.hpp"

namespace troupe {

/// The training loop of one thread: take a batch, pull, compute, push. It keeps nothing that must
/// survive it. Not thread-safe.
class Learner {
 public:
  /// The job's input must be frozen.
  Learner(const pb::Job& job, const Clock& clock);

  /// Trains on the parcel's runs, or scores them, as its stage says. Throws if a loss is not
  /// finite, before that batch changes the model.
  pb::Report process(const pb::Parcel& parcel, Parameters& parameters);

 private:
  pb::Tally step(const pb::Lease& lease, const pb::Batch& batch, Parameters& parameters,
                 Stopwatch& watch);
  [[noreturn]] void fail_on_loss(const pb::Lease& lease, const pb::Batch& batch, double loss) const;

  const Clock& clock_;
  Network network_;
  Fetch fetch_;
  bool profile_;
  float learning_rate_;
  std::optional<uint32_t> last_stage_;
  Time last_finished_;
};

}  // namespace troupe
