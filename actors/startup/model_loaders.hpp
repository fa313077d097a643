#pragma once

#include <memory>

#include "runtime/host/host.hpp"
#include "runtime/serving/models/served_models.hpp"

namespace troupe {

/// Keeps `models` up to date for as long as it lives, with a supervised loader for each. The
/// constructor returns at once. The destructor interrupts any load, and waits for it to end.
class ModelLoaders {
 public:
  ModelLoaders(const Host& host, std::shared_ptr<ServedModels> models);
  ModelLoaders(const ModelLoaders&) = delete;
  ModelLoaders& operator=(const ModelLoaders&) = delete;
  ~ModelLoaders();

  /// Throws if the supervisor has given up, so that the models would never change again.
  void check() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe
