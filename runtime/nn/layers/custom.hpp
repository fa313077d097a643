#pragma once

#include "runtime/nn/wiring.hpp"

namespace troupe {

using LayerSettings = std::map<std::string, double>;

/// A kind of layer that a program adds. A graph uses it by writing `custom { kind: NAME setting {
/// name: KEY value: NUMBER } }`.
struct LayerKind {
  std::string name;
  /// Connects one layer of this kind: takes its inputs, makes its output and any parameters, and
  /// adds the Layer.
  void (*wire)(Wiring& wiring, const LayerSettings& settings);
  /// The settings that a graph may give, with their default values.
  LayerSettings settings = {};
};

/// Registers a kind of layer. Call it before any job or node is started.
void add_layer(LayerKind kind);

}  // namespace troupe
