#include "runtime/params/optimizers/optimizer.hpp"

#include "runtime/base/registry.hpp"

namespace troupe {

extern const Optimizer kSgd, kAdagrad, kAdam, kFtrl, kDownpour;

namespace {

OpenTable<Optimizer>& optimizers() {
  static OpenTable<Optimizer> table{&kSgd, &kAdagrad, &kAdam, &kFtrl, &kDownpour};
  return table;
}

}  // namespace

void add_optimizer(const Optimizer& optimizer) {
  if (optimizer.update == nullptr) throw UsageError("an optimizer needs its update");
  optimizers().add(optimizer, "optimizer");
}

const Optimizer& find_optimizer(std::string_view name) {
  return find_by_name(optimizers(), name, "optimizer");
}

std::string optimizer_names() { return names_in(optimizers()); }

}  // namespace troupe
