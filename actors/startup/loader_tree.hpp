#pragma once

#include "actors/roles/loader.hpp"
#include "actors/supervision/supervisor.hpp"

namespace troupe {

/// Describes the supervisor of a server's loaders. A loader that dies is restarted alone, and its
/// model keeps its version meanwhile.
inline SupervisorSpec loader_tree(caf::actor_system& system,
                                  const std::shared_ptr<LoaderContext>& context) {
  SupervisorSpec tree{"loaders"};
  for (const ModelSource& source : context->models->sources()) {
    tree.children.push_back(
        {"loader of " + source.name,
         [&system, context, source, worker = spawn_worker(system, context->threads)] {
           return spawn_loader(system, context, source, worker);
         }});
  }
  return tree;
}

}  // namespace troupe
