#pragma once

#include "messages/state.pb.h"

namespace troupe {

using Calibration = google::protobuf::RepeatedPtrField<pb::CalibrationBin>;

/// Divides the records of a stage into at most ten bins of about equal size, in order of their
/// predictions. Records with the same prediction share a bin. The result is empty unless the model
/// has two classes.
Calibration calibration_of(const pb::MetricSums& sums);

}  // namespace troupe
