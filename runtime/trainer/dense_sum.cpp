#include "runtime/trainer/dense_sum.hpp"

#include "runtime/kernels/elementwise.hpp"

namespace troupe {

DenseSum::DenseSum(const TableSpecs& specs) {
  for (size_t table = 0; table < specs.size(); ++table) {
    if (is_dense(specs[table])) sums_.push_back({table});
  }
}

void DenseSum::defer(Exchange& exchange) {
  for (Sum& sum : sums_) {
    TableExchange& table = exchange[sum.table];
    table.is_deferred = true;
    is_empty_ ? sum.gradients.swap(table.gradients)
              : add_scaled(table.gradients.data(), 1, sum.gradients);
  }
  is_empty_ = sums_.empty();
}

void DenseSum::add_to(Exchange& exchange) {
  if (std::exchange(is_empty_, true)) return;
  for (const Sum& sum : sums_) {
    TableExchange& table = exchange[sum.table];
    table.is_deferred = false;
    add_scaled(sum.gradients.data(), 1, table.gradients);
  }
}

}  // namespace troupe
