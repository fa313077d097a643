#pragma once

#include "messages/wire.pb.h"
#include "runtime/error.hpp"
#include "runtime/host/host.hpp"

namespace troupe::cli {

struct Interrupted : Error {
  explicit Interrupted(int by) : Error("interrupted"), signal(by) {}
  int signal;
};

/// Runs a resolved job and shows its progress. Ctrl-C and SIGTERM stop it and throw Interrupted.
pb::Summary run_and_follow(const Host& host, pb::Job job);

}  // namespace troupe::cli
