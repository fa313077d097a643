#pragma once

// This folder holds the training loop, which turns a parcel of batches into updates and a report.
// TrainingLoop works on parameters in this process, and RemoteTrainingLoop drives it against shards
// on other nodes.
//
// A trainer keeps nothing that must survive it. If one is lost, its parcels are computed again.

#include <optional>

#include "runtime/metrics/fetched_values.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/params/tables/parameter_store.hpp"
#include "runtime/trainer/dense_sum.hpp"
#include "runtime/trainer/merged_run.hpp"

namespace troupe {

GradientSettings gradient_settings_of(const pb::Job& job);

/// Takes a parcel, and for each of its runs lists the keys, pulls the weights, computes the
/// gradients and pushes them. Not thread-safe.
class TrainingLoop {
 public:
  /// The job's input must be frozen: it must already hold what the scan found.
  TrainingLoop(const pb::Job& job, const Clock& clock,
               std::shared_ptr<const Vocabulary> vocabulary);

  /// Runs the whole loop over a parcel, against partitions in this process.
  pb::Report process(pb::Parcel parcel, ParameterStore& store);
  /// Brings the rows that a parcel needs from disk into memory, and computes nothing. The
  /// TrainingLoop that processes the parcel then finds them there.
  void fetch_ahead(const pb::Parcel& parcel, ParameterStore& store);

  // The methods below are the steps of `process`, for a caller that must wait for messages between
  // them.

  void take(pb::Parcel parcel);
  bool has_run() const { return first_ < parcel_.batches_size(); }
  /// Returns the name of the current run, or nullopt if the parcel's stage only scores. Nothing is
  /// pushed in such a stage.
  std::optional<RunId> run() const;
  /// Returns an exchange that lists the keys that the current run needs. The caller must pull it.
  Exchange& begin_run();
  /// Runs the forward pass, and in training the backward pass. Call it after the pull. Throws if a
  /// loss is not finite, before the run can change the model.
  void compute();
  /// Moves on to the next run. Call it once the gradients have been pushed or copied.
  void end_run();
  /// Records the staleness that the push of the run that ended last has reported.
  void note_staleness(uint32_t staleness);
  /// Returns the parcel's report. Call it when `has_run` is false.
  pb::Report finish();

  const TableSpecs& tables() const { return network_.tables(); }

 private:
  bool is_training() const { return parcel_.lease().stage().kind() == pb::Stage::TRAIN; }
  bool is_merging() const { return is_training() && merged_; }
  int end_of_run() const;
  Exchange& bind(int batch);
  void compute_merged();
  void step(const pb::Batch& batch);
  [[noreturn]] void fail_on_loss(const pb::Batch& batch, double loss) const;

  const Clock& clock_;
  Network network_;
  Fetch fetch_;
  std::optional<MergedRun> merged_;
  DenseSum dense_sum_{network_.tables()};
  uint32_t push_every_;
  uint32_t dense_every_;
  bool counts_clicks_;
  bool profile_;
  float learning_rate_;

  pb::Parcel parcel_;
  /// The position in the parcel of the first batch of the current run, and of the run before it.
  int first_ = 0;
  int first_before_ = 0;
  Exchange* exchange_ = nullptr;
  pb::Report report_;
  Stopwatch watch_;
  Time started_;
  std::optional<uint32_t> last_stage_;
  Time last_finished_;
};

}  // namespace troupe
