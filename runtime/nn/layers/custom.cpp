#include "runtime/nn/layers/custom.hpp"

#include "runtime/base/registry.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

OpenTable<LayerKind>& custom_kinds() {
  static OpenTable<LayerKind> table(std::initializer_list<const LayerKind*>{});
  return table;
}

}  // namespace

void add_layer(LayerKind kind) { custom_kinds().add(std::move(kind), "layer kind"); }

void wire_custom(Wiring& wiring) {
  const pb::Custom& custom = wiring.layer().custom();
  if (custom_kinds().begin() == custom_kinds().end()) {
    throw Error("this program has no layer kind {}\n  use the program that adds it, on every node",
                quote(custom.kind()));
  }
  const LayerKind& kind = find_by_name(custom_kinds(), custom.kind(), "layer kind");
  LayerSettings settings = kind.settings;
  for (const pb::Custom::Setting& given : custom.setting()) {
    if (!settings.contains(given.name()))
      throw Error("{} has no setting {}", kind.name, quote(given.name()));
    settings[given.name()] = given.value();
  }
  kind.wire(wiring, settings);
}

}  // namespace troupe
