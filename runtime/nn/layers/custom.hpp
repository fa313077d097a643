#pragma once

#include "runtime/nn/wiring.hpp"

namespace troupe {

using LayerSettings = std::map<std::string, double>;

/// What a graph names as `custom { kind: NAME setting { name: KEY value: NUMBER } }`.
struct LayerKind {
  std::string name;
  /// Takes inputs, makes the output and any parameters, and adds the Layer.
  void (*wire)(Wiring& wiring, const LayerSettings& settings);
  /// Those that a graph may give, with their defaults.
  LayerSettings settings = {};
};

/// Call it before any job or node is started.
void add_layer(LayerKind kind);

}  // namespace troupe
