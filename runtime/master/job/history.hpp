#pragma once

#include "messages/wire.pb.h"
#include "runtime/host/disk.hpp"

namespace troupe {

/// A job's scores over time. As it grows it is thinned, so it stays small however long the job is.
class History {
 public:
  using Samples = google::protobuf::RepeatedPtrField<pb::Sample>;
  static constexpr int kMaxSamples = 512;

  History() = default;
  explicit History(Samples samples) : samples_(std::move(samples)) {}

  /// Whether it is time for a sample, when training has run for `seconds`.
  bool is_due(double seconds) const;
  void add(pb::Sample sample);
  /// Adds the validation scores of the pass that has just ended to its last sample.
  void add_validation(const pb::Scores& scores);
  const Samples& samples() const { return samples_; }

 private:
  Samples samples_;
};

/// Writes history.csv in a model's folder.
void write_history(Disk& disk, const std::string& folder, const History::Samples& samples);

}  // namespace troupe
