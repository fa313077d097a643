#pragma once

// This file has the steps of resolving a job that find out how to parse its data.

#include <optional>

#include "messages/job.pb.h"
#include "runtime/data/input/sample_rows.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// A sample of a job's training data, which is drawn when it is first needed, and only once.
class TrainingSample {
 public:
  /// `host` must outlive this object.
  TrainingSample(const Host& host, const pb::Job& job)
      : host_(host), input_(job.input()), paths_(job.train()) {}

  /// Returns the sample. It is empty if the job names no training files, or none can be read.
  const RowSample& all();
  /// Returns some rows from the start of the data, which cost almost nothing to read. It runs no
  /// command, and so returns no rows for a job that has a pipe or a remote storage.
  RowSample first_rows() const;
  /// Returns the size of the training files as they are stored, if it can be found out.
  std::optional<uint64_t> stored_bytes() const;

 private:
  RowSample draw(const Paths& paths, SampleLimits limits) const;

  const Host& host_;
  pb::Input input_;
  Paths paths_;
  std::optional<RowSample> all_;
};

/// Returns an input that reads the same bytes as `input`, and finds rows without parsing them.
pb::Input without_format(const pb::Input& input);

/// Returns the input description that `troupe convert` stored in the job's first training file. It
/// implements --format recordio.
pb::Input converted_input(const Host& host, const pb::Job& job);

/// Returns the format that the first training file's name implies, or that its first row leaves no
/// doubt about. Otherwise it throws an error that suggests one.
std::string format_of_files(const Host& host, const pb::Job& job);

/// Fills in the job's columns or slots from its training data, for formats whose files name them.
void describe_input(const Host& host, pb::Job& job, TrainingSample& sample);

}  // namespace troupe
