#include "runtime/params/optimizer.hpp"

#include <array>

#include "runtime/named_table.hpp"

namespace troupe {

extern const Optimizer kSgd, kAdagrad, kAdam, kFtrl, kDownpour;

namespace {

constexpr std::array kOptimizers{&kSgd, &kAdagrad, &kAdam, &kFtrl, &kDownpour};

}  // namespace

const Optimizer& find_optimizer(std::string_view name) {
  return find_by_name(kOptimizers, name, "optimizer");
}

std::string optimizer_names() { return names_in(kOptimizers); }

}  // namespace troupe
