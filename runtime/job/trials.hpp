#pragma once

#include <functional>

#include "messages/wire.pb.h"
#include "runtime/data/records/row_sample.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// Tries out a job's settings on a sample of its data. It trains small models in memory, each with
/// a fifth of the sample held out, and scores them on that fifth. A small sample takes turns over
/// all five parts. The scores follow from the sample and the settings alone, and not from the job's
/// seed or threads.
class Trials {
 public:
  /// `check` is called now and then on this thread, and may throw to end a trial.
  Trials(const Host& host, const pb::Job& job, const RowSample& sample,
         std::function<void()> check);

  /// The number of usable rows in the sample.
  size_t rows() const { return all_.records(); }
  /// What a row costs to train, counted in ids. A number costs about as much as three.
  double width() const {
    return (all_.ids_size() + 3.0 * all_.floats_size()) / std::max(all_.records(), 1U);
  }
  /// Returns the held-out scores of `job`, which must read its input as the job that this object
  /// was made for. The loss is infinite if training diverges.
  pb::Scores score(pb::Job job) const;

 private:
  const Clock& clock_;
  /// The job's input, with the sample's classes if a scan has yet to find them.
  pb::Input input_;
  pb::Batch all_;
  bool is_parallel_;
  std::function<void()> check_;
};

}  // namespace troupe
