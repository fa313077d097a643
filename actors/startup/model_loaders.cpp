#include "actors/startup/model_loaders.hpp"

#include "actors/startup/loader_tree.hpp"

namespace troupe {

struct ModelLoaders::Parts {
  std::shared_ptr<LoaderContext> context;
  std::atomic<bool> has_ended = false;
  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
  caf::actor supervisor;
};

ModelLoaders::ModelLoaders(const Host& host, std::shared_ptr<ServedModels> models)
    : parts_(std::make_unique<Parts>()) {
  parts_->context = std::make_shared<LoaderContext>(host, std::move(models));
  use_sleeping_scheduler(parts_->config, 1);
  caf::actor_system& system = parts_->system.emplace(parts_->config);
  parts_->supervisor = supervise(system, loader_tree(system, parts_->context));
  parts_->supervisor->attach_functor([&has_ended = parts_->has_ended] { has_ended = true; });
}

ModelLoaders::~ModelLoaders() {
  parts_->context->is_stopping = true;
  shut_down(parts_->supervisor);
}

void ModelLoaders::check() const {
  if (parts_->has_ended) throw Error("the loaders of the models have failed too often");
}

}  // namespace troupe
