#pragma once

#include <optional>

#include "runtime/metrics/fetched_values.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/params/tables/parameter_store.hpp"
#include "runtime/trainer/merged_run.hpp"

namespace troupe {

GradientSettings gradient_settings_of(const pb::Job& job);

/// The training loop: take a parcel, and for each of its runs list the keys, pull, compute and
/// push. It keeps nothing that must survive it. Not thread-safe.
class TrainingLoop {
 public:
  /// The job's input must be frozen.
  TrainingLoop(const pb::Job& job, const Clock& clock,
               std::shared_ptr<const Vocabulary> vocabulary);

  /// The whole loop, on partitions in this process.
  pb::Report process(pb::Parcel parcel, ParameterStore& store);
  /// Only brings the parcel's cold rows into memory, for another TrainingLoop to find there.
  void fetch_ahead(const pb::Parcel& parcel, ParameterStore& store);

  // The same loop in steps, for a caller that must wait for messages between them.

  void take(pb::Parcel parcel);
  bool has_run() const { return first_ < parcel_.batches_size(); }
  /// Empty if the parcel's stage only scores. Nothing is pushed then.
  std::optional<RunId> run() const;
  /// The keys that the current run needs.
  Exchange& begin_run();
  /// After the pull. Throws if a loss is not finite, before that run changes the model.
  void compute();
  /// After the push.
  void end_run();
  pb::Report finish();

  const TableSpecs& tables() const { return network_.tables(); }

 private:
  bool is_training() const { return parcel_.lease().stage().kind() == pb::Stage::TRAIN; }
  bool is_merging() const { return is_training() && merged_; }
  int end_of_run() const;
  Exchange& bind(int batch);
  void step(const pb::Batch& batch);
  [[noreturn]] void fail_on_loss(const pb::Batch& batch, double loss) const;

  const Clock& clock_;
  Network network_;
  Fetch fetch_;
  std::optional<MergedRun> merged_;
  uint32_t push_every_;
  bool counts_clicks_;
  bool profile_;
  float learning_rate_;

  pb::Parcel parcel_;
  /// The current run's first batch.
  int first_ = 0;
  pb::Report report_;
  Stopwatch watch_;
  Time started_;
  std::optional<uint32_t> last_stage_;
  Time last_finished_;
};

}  // namespace troupe
