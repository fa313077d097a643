#pragma once

#include <atomic>

#include "actors/core/worker.hpp"
#include "runtime/host/host.hpp"
#include "runtime/serving/models/served_models.hpp"

namespace troupe {

/// What the loaders of one server share.
struct LoaderContext {
  LoaderContext(const Host& on, std::shared_ptr<ServedModels> served)
      : host(on), models(std::move(served)) {}

  Host host;
  std::shared_ptr<ServedModels> models;
  Threads threads = Threads::kOwn;
  /// The time between two looks at a model's files.
  std::chrono::milliseconds interval{100};
  /// Setting this interrupts every load.
  std::atomic<bool> is_stopping = false;
};

/// Spawns the role that keeps one model up to date. It takes no requests. `worker` does its loads,
/// and should stay the same when the role is restarted, so that two loads never overlap.
caf::actor spawn_loader(caf::actor_system& system, const std::shared_ptr<LoaderContext>& context,
                        const ModelSource& source, const Worker& worker);

}  // namespace troupe
