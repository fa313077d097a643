#pragma once

#include "runtime/base/error.hpp"

namespace troupe {

/// Says that a task's records are no longer there: its file has been removed or changed, or Kafka
/// has dropped its offsets. Another attempt to read them would not help.
class InputGone : public Error {
 public:
  using Error::Error;
};

}  // namespace troupe
