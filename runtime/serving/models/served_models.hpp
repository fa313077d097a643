#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "runtime/serving/models/model_version.hpp"

namespace troupe {

/// Where a served model comes from.
struct ModelSource {
  /// The name in the model's routes.
  std::string name;
  std::string folder;
  /// The state folder of a job to follow. It may be empty.
  std::string state = {};
};

/// The current version of each model that a server has. Thread-safe.
class ServedModels {
 public:
  /// Is called with each version before it is published, on its loader's thread. It may set
  /// `prepared`. If it throws, the load has failed.
  using Warm = std::function<void(const std::string& name, ModelVersion& version)>;

  struct Status {
    /// It is null until a first version has been loaded.
    std::shared_ptr<const ModelVersion> version;
    /// Why the last load failed. It is empty if that load succeeded.
    std::string error;
    uint64_t loads = 0;
    uint64_t failed_loads = 0;
  };

  /// The sources must have different names.
  explicit ServedModels(std::vector<ModelSource> sources, Warm warm = {});

  const std::vector<ModelSource>& sources() const { return sources_; }
  bool has(std::string_view name) const { return models_.contains(name); }
  /// Returns null if there is no such model, or none of its versions has been loaded yet.
  std::shared_ptr<const ModelVersion> current(std::string_view name) const;
  Status status(std::string_view name) const;

  /// Warms a version and makes it the current one. Returns the one that it replaces, if any.
  std::shared_ptr<const ModelVersion> publish(const std::string& name, ModelVersion version);
  void note_failure(const std::string& name, std::string error);
  /// Says that the current version is the right one again, although nothing new was loaded.
  void clear_failure(const std::string& name);

 private:
  std::vector<ModelSource> sources_;
  Warm warm_;
  /// It guards the map's values. The keys never change.
  mutable std::mutex mutex_;
  std::map<std::string, Status, std::less<>> models_;
};

}  // namespace troupe
