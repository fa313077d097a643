#pragma once

#include "messages/job.pb.h"
#include "runtime/data/records/loss_needs.hpp"

namespace troupe {

/// What a scan must find out, and how it reads the data.
struct ScanSettings {
  pb::Input input;
  LossNeeds needs;
  /// Whether to collect the words and entities behind the ids, for a saved model to hold.
  bool keep_names = false;
  /// Whether to count each task's rows, which a learning-rate schedule needs.
  bool count_rows = false;
  /// Whether the job starts from a model that has a vocabulary, which the scan then adds to.
  bool extends_vocabulary = false;
  /// Whether labels that are not among the input's classes become further classes.
  bool extends_classes = false;
  /// Ids that occur less often than this are left out of the vocabulary.
  uint32_t min_count = 1;
};

}  // namespace troupe
