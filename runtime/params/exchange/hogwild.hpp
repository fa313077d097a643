#pragma once

#include <absl/base/dynamic_annotations.h>

namespace troupe {

/// The one race that troupe intends: while this lives, its thread reads weights in place, with no
/// lock, as others update them. A row never moves, so the worst it sees is a mix of old and new
/// floats. The thread sanitizer checks everything outside these scopes.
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
