#pragma once

#include <absl/base/dynamic_annotations.h>

namespace troupe {

/// Marks the only data race that troupe intends. While this object lives, its thread reads weights
/// in place, without a lock, as other threads update them. A row never moves while it is in use, so
/// at worst the thread sees a mix of old and new floats. The thread sanitizer checks all reads
/// outside these scopes.
class HogwildReads {
 public:
  // NOLINTBEGIN(modernize-use-equals-default): they are empty only without the sanitizer.
  HogwildReads() { ABSL_ANNOTATE_IGNORE_READS_BEGIN(); }
  ~HogwildReads() { ABSL_ANNOTATE_IGNORE_READS_END(); }
  // NOLINTEND(modernize-use-equals-default)
  HogwildReads(const HogwildReads&) = delete;
  HogwildReads& operator=(const HogwildReads&) = delete;
};

}  // namespace troupe
