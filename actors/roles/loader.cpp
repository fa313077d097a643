#include "actors/roles/loader.hpp"

#include "runtime/host/pacing.hpp"
#include "runtime/serving/models/load_pacer.hpp"
#include "runtime/serving/models/model_watcher.hpp"

namespace troupe {
namespace {

using Loader = caf::typed_actor<Notice<Chore>>;

/// Ends a load when the server stops. It is not a std::exception, so it counts as no failure.
struct LoadIsStopped {};

struct LoaderState {
  std::shared_ptr<LoaderContext> context;
  std::string name;
  ModelWatcher watcher;

  /// Runs on the worker, and returns how long to wait until the next look.
  std::chrono::milliseconds look() {
    // A first model is loaded at full speed, because no request can use it yet.
    const bool is_paced = context->threads == Threads::kOwn && context->models->current(name);
    if (is_paced) LoadPacer::lower_priority();
    LoadPacer pacer;
    const Pacing pacing;
    const InterruptionCheck check([&] {
      if (context->is_stopping) throw LoadIsStopped();
      if (is_paced) pacer.pause();
    });
    try {
      watcher.look();
    } catch (const LoadIsStopped&) {
      return context->interval;
    }
    return watcher.has_old_versions() ? context->interval / 5 : context->interval;
  }
};

/// Only the actor's behaviour owns the worker, so that a timer that is pending does not keep it.
void keep_looking(Loader::pointer self, const std::shared_ptr<LoaderState>& state,
                  const Worker* worker) {
  offload(
      self, *worker, [state] { return state->look(); },
      [=](std::chrono::milliseconds pause) {
        after(self, pause, [=] { keep_looking(self, state, worker); });
      },
      [self](const std::string& why) { self->quit(to_error(why)); });
}

Loader::behavior_type loader_behavior(Loader::pointer self,
                                      const std::shared_ptr<LoaderState>& state,
                                      const Worker& worker) {
  explain_exceptions(self);
  const auto own = std::make_shared<Worker>(worker);
  keep_looking(self, state, own.get());
  return {[own](const Chore& reminder) { reminder.run(); }};
}

}  // namespace

caf::actor spawn_loader(caf::actor_system& system, const std::shared_ptr<LoaderContext>& context,
                        const ModelSource& source, const Worker& worker) {
  const auto state = std::make_shared<LoaderState>(
      LoaderState{context, source.name, {context->host, context->models, source}});
  return caf::actor_cast<caf::actor>(system.spawn(loader_behavior, state, worker));
}

}  // namespace troupe
