#include "runtime/params/optimizers/optimizer.hpp"

#include "runtime/base/registry.hpp"
#include "runtime/base/require_within.hpp"

namespace troupe {

extern const Optimizer kSgd, kAdagrad, kAdam, kFtrl, kDownpour;

namespace {

OpenTable<Optimizer>& optimizers() {
  static OpenTable<Optimizer> table{&kSgd, &kAdagrad, &kAdam, &kFtrl, &kDownpour};
  return table;
}

}  // namespace

void add_optimizer(const Optimizer& optimizer) {
  if (optimizer.update == nullptr) throw UsageError("an optimizer needs an update function");
  optimizers().add(optimizer, "optimizer");
}

const Optimizer& find_optimizer(std::string_view name) {
  return find_by_name(optimizers(), name, "optimizer");
}

std::string optimizer_names() { return names_in(optimizers()); }

void validate_optimizer(const pb::Optimizer& optimizer) {
  constexpr double kLargest = 3e38;
  require_within("the learning rate", optimizer.learning_rate(), 0, kLargest);
  require_within("l1", optimizer.l1(), 0, kLargest);
  require_within("l2", optimizer.l2(), 0, kLargest);
  require_within("beta", optimizer.beta(), 0, kLargest);
  require_within("beta1", optimizer.beta1(), 0, 0.999999);
  require_within("beta2", optimizer.beta2(), 0, 0.999999);
  require_within("dense_learning_rate", optimizer.dense_learning_rate(), 0, kLargest);
  require_within("initial_g2sum", optimizer.initial_g2sum(), 1e-30, kLargest);
  require_within("weight_bound", optimizer.weight_bound(), 0, kLargest);
  require_within("show_click_decay_rate", optimizer.show_click_decay_rate(), 0, 1);
  require_within("delete_threshold", optimizer.delete_threshold(), 0, kLargest);
  if (optimizer.has_epsilon()) require_within("epsilon", optimizer.epsilon(), 1e-30, kLargest);

  std::vector<const google::protobuf::FieldDescriptor*> given;
  pb::Optimizer::GetReflection()->ListFields(optimizer, &given);
  for (const auto* field : given) {
    const std::string& name = field->name();
    if (name == "name" || name == "learning_rate" || name == "l2") continue;
    if (std::ranges::count(find_optimizer(optimizer.name()).own_settings, name) == 0) {
      throw UsageError("the optimizer {} has no setting {}", optimizer.name(), name);
    }
  }
}

}  // namespace troupe
