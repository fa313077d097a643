#include "runtime/serving/models/served_models.hpp"

namespace troupe {

ServedModels::ServedModels(std::vector<ModelSource> sources, Warm warm)
    : sources_(std::move(sources)), warm_(std::move(warm)) {
  for (const ModelSource& source : sources_) models_.try_emplace(source.name);
}

std::shared_ptr<const ModelVersion> ServedModels::current(std::string_view name) const {
  const auto found = models_.find(name);
  const std::lock_guard lock(mutex_);
  return found == models_.end() ? nullptr : found->second.version;
}

ServedModels::Status ServedModels::status(std::string_view name) const {
  const auto found = models_.find(name);
  const std::lock_guard lock(mutex_);
  return found == models_.end() ? Status() : found->second;
}

std::shared_ptr<const ModelVersion> ServedModels::publish(const std::string& name,
                                                          ModelVersion version) {
  // The version is at its final address while it is warmed, so `prepared` may point to it.
  auto shared = std::make_shared<ModelVersion>(std::move(version));
  if (warm_) warm_(name, *shared);
  Status& status = models_.at(name);
  const std::lock_guard lock(mutex_);
  ++status.loads;
  status.error.clear();
  return std::exchange(status.version, std::move(shared));
}

void ServedModels::clear_failure(const std::string& name) {
  Status& status = models_.at(name);
  const std::lock_guard lock(mutex_);
  status.error.clear();
}

void ServedModels::note_failure(const std::string& name, std::string error) {
  Status& status = models_.at(name);
  const std::lock_guard lock(mutex_);
  ++status.failed_loads;
  status.error = std::move(error);
}

}  // namespace troupe
