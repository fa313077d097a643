#pragma once

#include "runtime/host/shell.hpp"

namespace troupe {

/// Runs pipe commands under `bash -o pipefail`, as Paddle does.
class BashShell final : public Shell {
 public:
  std::unique_ptr<Source> pipe(PipeCommand command, std::unique_ptr<Source> input) override;
};

}  // namespace troupe
